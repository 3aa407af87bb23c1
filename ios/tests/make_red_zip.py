"""Copies an op zip, with the first expected value of its first case changed.

usage: make_red_zip.py GREEN.zip RED.zip
"""

import re
import sys
from zipfile import ZipFile


def main(green: str, red: str) -> None:
    with ZipFile(green) as source, ZipFile(red, "w") as copy:
        spec = next(name for name in source.namelist() if name.endswith("_tests.txt"))
        for name in source.namelist():
            content = source.read(name)
            if name == spec:
                first_value = rb'(\boutput \{[^}]*?value: ")[^,"]+'
                content = re.sub(first_value, rb"\g<1>12345", content, count=1)
            copy.writestr(name, content)


if __name__ == "__main__":
    main(*sys.argv[1:])
