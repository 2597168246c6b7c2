"""The language server: a front on the language, the runner and the reports. docs/editor.md describes it."""
