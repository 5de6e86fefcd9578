"""The shared folder: watches it, scans it, and knows the state of each file. A save starts here."""
