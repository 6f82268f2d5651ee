// The order in which layers take turns, a few rows at a time. NAME_schedule.hpp is made of these.
#ifndef UT_RELEASE_SCHEDULE_HPP
#define UT_RELEASE_SCHEDULE_HPP

#include "compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {

// In one step, `layer` computes its rows from `first_row`, and stops before `end_row`.
// `Number` is uint16_t unless the schedule has larger numbers.
template <class Number>
struct Step {
  Number layer, first_row, end_row;
};

// A run of steps, for a range-based `for`.
template <class Number>
struct Steps {
  const Step<Number>*first, *beyond;

  UT_INLINE const Step<Number>* begin() const { return first; }
  UT_INLINE const Step<Number>* end() const { return beyond; }
};

// A place between two steps at which the model returns to the application.
template <class Offset>
class Pause {
 public:
  // The offset counts fields and not steps, which saves a multiplication at run time.
  constexpr Pause(int steps_before) : offset_(static_cast<Offset>(3 * steps_before)) {}

  template <class Number>
  UT_INLINE const Step<Number>* next_step(const Step<Number>* schedule) const {
    static_assert(sizeof(Step<Number>) == 3 * sizeof(Number), "a step has three fields");
    const char* const bytes = reinterpret_cast<const char*>(schedule);
    return static_cast<const Step<Number>*>(
        static_cast<const void*>(bytes + offset_ * sizeof(Number)));
  }

 private:
  Offset offset_;
};

template <class Number, class Offset>
UT_INLINE Steps<Number> steps_between(const Step<Number>* schedule, const Pause<Offset>& from,
                                      const Pause<Offset>& to) {
  const Step<Number>* const beyond = to.next_step(schedule);
  return {from.next_step(schedule), beyond};
}

}  // namespace UT_RELEASE
}  // namespace ut
#endif
