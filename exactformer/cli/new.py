"""The command `new`."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from exactformer.errors import InputError, printable


def write_starter(file: str) -> int:
    path = Path(file)
    if path.suffix != ".py":
        raise InputError(f"{file}: a proof script's name ends in .py")
    name = re.sub(r"^\W|[^\w.-]", "_", path.stem)
    starter = Path(__file__).with_name("starter.txt").read_text(encoding="utf-8")
    try:
        with path.open("x", encoding="utf-8") as script:
            script.write(starter.replace("NAME", name))
    except FileExistsError:
        raise InputError(f"{file}: it exists already, and is not written over") from None
    except OSError as error:
        with suppress(OSError):  # Half a script would block the next try.
            path.unlink()
        raise InputError(f"{file}: cannot write it: {error.strerror}") from None
    print(printable(f"Wrote {file}. Next: exactformer check {shlex.quote(file)}"))
    return 0
