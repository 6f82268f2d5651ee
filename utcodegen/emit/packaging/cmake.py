"""Makes the library a CMake target, for use with `add_subdirectory`."""

from utcodegen.emit.rendering import Context, render


def library_files(context: Context) -> dict[str, str]:
    return {"CMakeLists.txt": render("packaging/CMakeLists.txt", context)}
