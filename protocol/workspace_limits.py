"""Every limit on the workspace and the agent's tools. docs/limits.md is checked against this."""

from protocol.limits import MIB

# Checks and repairs.
CHECKED_FILE_BYTES = 8 * MIB  # a file that a check reads; a larger one is reported as unreadable
PRIVATE_FILE_BYTES = 64 * MIB  # a file that is backed up, repaired or archived
CHECKED_ARTIFACTS = 2000  # different task artifacts that a check looks for, the last in the file
FINDINGS_PER_RULE = 50  # findings listed for one rule; the rest are counted
CLAIM_CHARS = 300  # an entry in MEMORY.md that is searched for contradictions

# The agent's tools.
TOOL_FILE_BYTES = 1 * MIB  # a file that a tool reads whole or makes larger
LABEL_CHARS = 200  # the name of a section or a prediction
LISTED_NOTES = 500  # names that lore_read lists for one folder; the rest are counted
LISTED_TASKS = 10_000  # tasks that task_control lists
QUERY_CHARS = 2000  # a search query
QUERY_TERMS = 32  # words of a query that are searched for; later ones are ignored
RANKED_PASSAGES = 3000  # matches ranked for very common words, besides those in names and headings
SEARCH_HITS = 100  # hits of one search
INDEXED_FILE_BYTES = 8 * MIB  # a file whose text is searched; a larger one is found by name
BRIEFING_CHARS = 2000  # the briefing; its oldest lessons and last tasks are counted
CHANGES_CHARS = 12_000  # a reply of lore_changes; the rest are counted
CHANGED_LINES = 20  # new lines that lore_changes quotes from one note
CHANGED_LINE_CHARS = 400  # a line that lore_changes quotes
COMPARED_SAVES = 2000  # unread saves that are searched for new lines; the rest are counted
COMPARED_BYTES = 64 * MIB  # the text of those saves
FIRST_CHANGES_DAYS = 30  # how far back an agent's first lore_changes looks
OPENCLAW_REPLY_CHARS = 12_000  # a page of a note, or the context, for OpenClaw

# Exports of the workspace.
EXPORT_BYTES = 256 * MIB  # the files of one export; memory goes first, and the rest are named
EXPORT_FILES = 100_000  # files in one export

# Hooks and other programs.
HOOK_BYTES = 16 * MIB  # a hook's JSON; with more, the checkpoint is made without it
TRANSCRIPT_BYTES = 2 * MIB  # the end of a transcript that the recap reads
SETTINGS_DEPTH = 100  # nesting in an agent's settings file
OPEN_FILE_SECONDS = 2  # the wait for another program to finish writing a file
TASK_LOCK_SECONDS = 5  # the wait for another program's lock on the tasks
CLAWVAULT_SECONDS = 20  # the run of bin/clawvault-local, which is then stopped

# What is kept in the node's home.
BACKUP_VERSIONS = 200  # backups of one file; the oldest goes
BACKUP_DAYS = 90  # the life of a backup, but for the newest of an existing file
BACKUP_BYTES = 256 * MIB  # all backups, but for the newest of each existing file
AUDIT_LOG_BYTES = 4 * MIB  # one audit log, which is then rotated
OLD_AUDIT_LOGS = 4  # rotated audit logs; the oldest goes
