"""Execute notebooks in place, leaving no times or paths in them: all, or those named."""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"

if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(FOLDER.glob("*.ipynb"))):
        notebook, start = nbformat.read(path, 4), time.perf_counter()
        client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
        client.execute(cwd=FOLDER)
        notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
        nbformat.write(notebook, path)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s", flush=True)
