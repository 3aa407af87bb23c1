"""Prints settings of ndk-build.toml as shell assignments.

Usage: config.py FILE [ABI]
"""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):  # noqa: UP036
    import tomllib
else:
    # macOS ships Python 3.9. Fetching a runtime needs pip anyway.
    from pip._vendor import tomli as tomllib


def listed(table: dict[str, Any], key: str) -> list[str]:
    if not isinstance(table[key], list):
        raise TypeError(f'{key} must be a list, such as ["a", "b"]')
    return [str(item) for item in table[key]]


def settings(config: dict[str, Any], abi: str | None) -> dict[str, str | list[str]]:
    abis = config["abi"]
    api_level = str(config["android"]["api_level"])
    if abi is None:
        return {
            "api_level": api_level,
            "default_abis": listed(config, "default_abis"),
            "android_abis": [name for name in abis if abis[name]["os"] == "android"],
        }
    if abi not in abis:
        raise ValueError(f"there is no ABI {abi!r}; choose from {', '.join(abis)}")
    entry = abis[abi]
    return {
        "os": entry["os"],
        "target": entry["target"],
        "linker": entry.get("linker", "").replace("{api_level}", api_level),
        "glibc": str(config["linux"]["glibc"]),
        "linker_packages": listed(config["linux"], "linker_packages"),
        "default_runtimes": listed(entry, "runtime") if "runtime" in entry else [],
        "link_flags": listed(config[entry["os"]], "link_flags"),
    }


def main(path: str, abi: str | None = None) -> None:
    try:
        found = settings(tomllib.loads(Path(path).read_text("utf-8-sig")), abi)
    except KeyError as key:
        sys.exit(f"error: {path}: {key} is missing")
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"error: {path}: {error}")
    for name, value in found.items():
        if isinstance(value, list):
            print(f"{name}=({shlex.join(value)})")
        else:
            print(f"{name}={shlex.quote(value)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
