"""The runtime headers that a library needs, stamped with the release that they belong to."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from functools import cache

from utcodegen.support.assets import RUNTIME
from utcodegen.version import VERSION

_PLACEHOLDER = "UT_RELEASE"
_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


@cache
def _sources() -> dict[str, str]:
    files = (path for path in RUNTIME.rglob("*") if path.suffix in (".h", ".hpp", ".inc"))
    texts = {path.relative_to(RUNTIME).as_posix(): path.read_text("utf-8") for path in files}
    return dict(sorted(texts.items()))


@cache
def release_tag() -> str:
    """Names the inline namespace and the include guards. It changes whenever the runtime does."""
    digest = hashlib.sha256(repr(_sources()).encode()).hexdigest()
    return f"UT_{VERSION.replace('.', '_')}_{digest[:6]}"


def runtime_files(wanted: Iterable[str], pool_bytes: int) -> dict[str, str]:
    """Returns the wanted files and all that they include, by path.

    The runtime's includes are relative, so two releases on one include path never mix.
    """
    files: dict[str, str] = {}
    pending = list(wanted)
    while pending:
        path = pending.pop()
        if path not in files:
            text = _sources()[path].replace("UT_POOL_FOR_THE_MODEL", str(pool_bytes))
            files[path] = text.replace(_PLACEHOLDER, release_tag())
            folder = posixpath.dirname(path)
            included = _INCLUDE.findall(files[path])
            pending += [posixpath.normpath(posixpath.join(folder, name)) for name in included]
    return dict(sorted(files.items()))
