"""Numbers become a format-neutral document, which renders as text, Markdown, HTML or LaTeX."""
