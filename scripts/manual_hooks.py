"""MkDocs hooks, which let the same pages serve the built manual and the repository."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

README = Path(__file__).parents[1] / 'README.md'


def on_files(files: Any, config: Any) -> Any:
    """Make the README the manual's first page."""
    text = README.read_text(encoding='utf-8').replace('](docs/', '](./')
    files.append(File.generated(config, 'index.md', content=re.sub(r']\((?!\./)', '](../', text)))
    return files


def on_page_markdown(markdown: str, **page: Any) -> str:
    """Keep only the text of links to the repository's other files, which the manual lacks."""
    return re.sub(r'\[([^][]*)]\(\.\./[^)]*\)', r'\1', markdown)
