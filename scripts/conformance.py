"""Rewrites the list of unsupported procedures in docs/conformance.md; see `make conformance`."""

import re
import textwrap
from pathlib import Path

from tables import Interface, read_interface

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "conformance.md"
LIST = re.compile(r"(?<=<!-- unsupported: begin -->\n).*(?=<!-- unsupported: end -->)", re.DOTALL)


def write_list(interface: Interface) -> str:
    items = []
    for chapter, procedures in interface.chapters.items():
        names = [f"`{procedure.name}`" for procedure in procedures if not procedure.is_built]
        if names:
            title = chapter.replace("_", "-").capitalize()
            item = f"- **{title}** ({len(names)}): {', '.join(names)}"
            items.append(textwrap.fill(item, 100, subsequent_indent="  ") + "\n")
    return "".join(items)


if __name__ == "__main__":
    page, count = LIST.subn(write_list(read_interface(ROOT / "spec")), PAGE.read_text())
    if count != 1:
        raise SystemExit(f"{PAGE} has lost the markers around its list")
    PAGE.write_text(page)
