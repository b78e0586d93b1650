"""Method `paper`: translate each whole step afresh, and have a judge rule on every one."""
