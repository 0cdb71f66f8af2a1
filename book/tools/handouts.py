"""Write student notebooks, without solutions or outputs, to _build/handouts."""

import re
import sys
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[2]


def for_jupyter(text: str) -> str:
    """Turn the book's boxes into plain Markdown."""

    def heading(match: re.Match[str]) -> str:
        return f"**{match[1].capitalize()}: {match[2]}**\n\n" if match[2] else ""

    text = re.sub(r"^:::\{(?:prf:)?(\w+)\} ?(.*)\n(?::\w+:.*\n)*", heading, text, flags=re.M)
    text = re.sub(r"\[([^]]+)\]\(\.\./book/[^)]*\)", r"\1", text)
    return re.sub(r"^:::$", "", text, flags=re.M).strip()


def handout(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    cells, number = [], 0
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "solution" in tags:
            continue
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        else:
            cell.source = for_jupyter(cell.source)
        cells.append(cell)
        if "exercise" in tags:
            number += 1
            cell.source = cell.source.replace("**Exercise:", f"**Exercise {number}:")
            computer = "computer" in cell.source.splitlines()[0]
            blank = nbformat.v4.new_code_cell if computer else nbformat.v4.new_markdown_cell
            cells.append(blank("# Your answer" if computer else "*Your answer*"))
    notebook.cells = cells
    return notebook


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "_build" / "handouts"
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        nbformat.write(handout(nbformat.read(path, 4)), folder / path.name)
    print(f"The handouts are in {folder}")
