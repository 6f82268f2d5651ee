// SSD post-processing: decodes boxes and suppresses those that overlap a better one.
//
// Lowered by  utcodegen/lowering/rules/detection.py
// Reads       everything, though it decodes only the boxes that suppression reaches
// Writes      all four outputs, with zeros past the count of detections
// Scratch     a candidate for each anchor, then Spec::most_kept boxes
#ifndef UT_RELEASE_KERNELS_DETECTION_HPP
#define UT_RELEASE_KERNELS_DETECTION_HPP

#include "../float_math.hpp"
#include "../folds.hpp"
#include "../operator.hpp"
#include "top_k.hpp"

namespace ut {
inline namespace UT_RELEASE {

struct Box {
  float top, left, bottom, right;

  float area() const { return math::product(bottom - top, right - left); }

  // Returns the area of the intersection over that of the union.
  float overlap(const Box& other) const {
    const float own = area(), others = other.area();
    if (!(own > 0.0f && others > 0.0f)) return 0.0f;
    const float shared = math::product(common(top, bottom, other.top, other.bottom),
                                       common(left, right, other.left, other.right));
    return shared / (own + others - shared);
  }

 private:
  static float common(float begin, float end, float other_begin, float other_end) {
    const float length =
        (end < other_end ? end : other_end) - (begin > other_begin ? begin : other_begin);
    return length > 0.0f ? length : 0.0f;
  }
};

struct Candidate {
  float score;
  int32_t anchor;

  UT_INLINE bool beats(Candidate other) const {
    return score > other.score || (score == other.score && anchor < other.anchor);
  }
};

// The candidates form a binary heap, so that those which are never reached are never sorted.
class Candidates {
 public:
  explicit Candidates(Candidate* room) : heap_(room), size_(0) {}

  bool empty() const { return !size_; }

  void push(Candidate candidate) {
    int at = size_++;
    for (; at && candidate.beats(heap_[(at - 1) / 2]); at = (at - 1) / 2) {
      heap_[at] = heap_[(at - 1) / 2];
    }
    heap_[at] = candidate;
  }

  Candidate pop() {
    const Candidate best = heap_[0], last = heap_[--size_];
    int at = 0;
    for (int child = 1; child < size_; at = child, child = 2 * at + 1) {
      if (child + 1 < size_ && heap_[child + 1].beats(heap_[child])) ++child;
      if (!heap_[child].beats(last)) break;
      heap_[at] = heap_[child];
    }
    heap_[at] = last;
    return best;
  }

 private:
  Candidate* heap_;
  int size_;
};

// Turns an input's elements into real numbers.
struct Coding {
  float scale;
  int16_t zero_point;

  UT_INLINE float operator()(float real) const { return real; }
  template <class Code>
  UT_INLINE float operator()(Code code) const {
    return math::product(scale, static_cast<float>(code - zero_point));
  }
};

// Spec has:
//
//   anchors         The number of anchor boxes.
//   code_size       The offsets that the input has for each anchor. The first 4 are used.
//   classes         The number of classes, without the background.
//   background      How many scores of each anchor come before those of the classes.
//   regular         1 to suppress boxes within each class, and 0 across all at once.
//   most_kept       The most boxes that one round of suppression keeps.
//   labels_per_box  How many classes each box is reported for, if not `regular`.
template <class Spec>
struct Detection {
  struct Params {
    Coding offsets, scores, anchors;
    float y_scale, x_scale, h_scale, w_scale, least_score, most_overlap;
  };

  template <class Offsets, class Scores, class Anchors, class Boxes, class List, class Count,
            class Scratch>
  UT_NOINLINE static void run(const Params& params, Rows, Offsets offsets, Scores scores,
                              Anchors anchors, Boxes boxes, List labels, List best, Count count,
                              Scratch scratch) {
    Results results{at<Box>(boxes.data), labels.data, best.data, 0};
    for (int i = 0; i < List::size; ++i) results.set(i, Box{}, 0.0f, 0.0f);
    Candidate* const room = at<Candidate>(scratch.data);
    Box* const kept = at<Box>(room + Spec::anchors);
    const auto scores_of = [&](int anchor) {
      return scores.row(0) + anchor * (Spec::classes + Spec::background) + Spec::background;
    };

    // The regular method has a round for each class, and the fast one a single round for all.
    constexpr int rounds = Spec::regular ? Spec::classes : 1;
    for (int round = 0; round < rounds; ++round) {
      Candidates candidates(room);
      for (int anchor = 0; anchor < Spec::anchors; ++anchor) {
        const float score =
            params.scores(greatest<Spec::classes / rounds>(scores_of(anchor) + round));
        if (score >= params.least_score) candidates.push({score, anchor});
      }
      for (int kept_count = 0; kept_count < Spec::most_kept && !candidates.empty();) {
        const Candidate next = candidates.pop();
        if (results.count == List::size && !(next.score > best[List::size - 1])) break;
        const Box box = decode(params, offsets.row(0) + next.anchor * Spec::code_size,
                               anchors.row(0) + next.anchor * 4);
        if (is_covered(box, kept, kept_count, params.most_overlap)) continue;
        kept[kept_count++] = box;
        if (Spec::regular) {
          results.insert(List::size, box, round, next.score);
        } else {
          results.append(box, scores_of(next.anchor), params.scores);
        }
      }
    }
    count[0] = static_cast<float>(results.count);
  }

 private:
  struct Results {
    Box* boxes;
    float *labels, *scores;
    int count;

    void set(int slot, Box box, float label, float score) const {
      boxes[slot] = box;
      labels[slot] = label;
      scores[slot] = score;
    }

    // Inserts a box in order of score. A full list loses its last entry.
    void insert(int room, Box box, int label, float score) {
      count = lesser(count + 1, room);
      int slot = count - 1;
      for (; slot > 0 && score > scores[slot - 1]; --slot) {
        set(slot, boxes[slot - 1], labels[slot - 1], scores[slot - 1]);
      }
      set(slot, box, static_cast<float>(label), score);
    }

    // Appends the box once for each of its best classes.
    template <class Score>
    void append(Box box, const Score* by_class, Coding real) {
      const int first = count++ * Spec::labels_per_box;
      const int wanted = lesser(Spec::labels_per_box, Spec::classes);
      const auto score = [=](int label) { return real(by_class[label]); };
      find_greatest(score, Spec::classes, wanted, scores + first, labels + first);
      for (int i = 0; i < wanted; ++i) boxes[first + i] = box;
    }
  };

  template <int Count, class Score>
  UT_INLINE static Score greatest(const Score* scores) {
    using Fold = fold::Maximum<Score>;
    auto best = Fold::start();
    for (int i = 0; i < Count; ++i) best = Fold::add(best, scores[i]);
    return static_cast<Score>(best);
  }

  // The offsets and the anchor each hold y, x, height and width.
  template <class Offset, class Anchor>
  static Box decode(const Params& params, const Offset* offsets, const Anchor* anchor) {
    const Coding offset = params.offsets, real = params.anchors;
    const float height = real(anchor[2]), width = real(anchor[3]);
    const float y = math::product(offset(offsets[0]) / params.y_scale, height) + real(anchor[0]);
    const float x = math::product(offset(offsets[1]) / params.x_scale, width) + real(anchor[1]);
    const float dy = math::product(0.5f * math::exp(offset(offsets[2]) / params.h_scale), height);
    const float dx = math::product(0.5f * math::exp(offset(offsets[3]) / params.w_scale), width);
    return {y - dy, x - dx, y + dy, x + dx};
  }

  static bool is_covered(const Box& box, const Box* kept, int count, float most_overlap) {
    for (int i = 0; i < count; ++i) {
      if (kept[i].overlap(box) > most_overlap) return true;
    }
    return false;
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
