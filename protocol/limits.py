"""Every limit on input, each set above real use. docs/limits.md is checked against this file."""

KIB, MIB, GIB = 2**10, 2**20, 2**30

# The vault. These are part of the merge version: every node must obey the same ones.
FILE_BYTES = 2 * GIB  # one file in the vault
MERGE_BYTES = 2 * MIB  # a note that is merged line by line; in a larger one only appends merge
MERGE_LINES = 200_000  # lines in such a note
APPENDED_BYTES = 32 * MIB  # appended to a larger text while nodes are apart, and still merged
CHANGE_OPERATIONS = 20_000  # runs of lines, and rewritten lines, in one save; more replace all
SMALL_BYTES = 128 * KIB  # a file that travels with its commit and is kept in git
UNPACKED_BYTES = 256 * MIB  # the start of an archive's content that is searched for private text
UNPACKED_RATIO = 100  # the same, in times the archive's own size
PATH_BYTES = 1024  # a path in the vault
NAME_BYTES = 255  # one file or folder name
PATH_DEPTH = 64  # folders above a file
COMMIT_BYTES = 8 * MIB  # one commit object
OBJECT_BYTES = 64 * MIB  # one folder's listing in git, which is about a million files
COMMIT_CHANGES = 2000  # paths changed by one commit
SHORTEST_ERASED_BYTES = 6  # the shortest text that can be erased
ERASED_BYTES = 4 * KIB  # the longest text that can be erased; give a part of a longer one
ERASED_BLOBS = 20_000  # versions that one commit erases; more take several
CONFLICT_VERSIONS = 100  # versions listed for one conflict; older ones stay in the log

# Peers.
MESSAGE_BYTES = 9 * MIB  # one message from a member
BUNDLE_BYTES = 2 * MIB  # commits and small files sent in one message, unless one commit is larger
ROUND_BYTES = 8 * MIB  # files' bytes sent for one request
ASKED_BLOBS = 2000  # files asked for in one request
LIKE_BLOBS = 4  # versions that a request offers for each file to share bytes with
SPEC_BYTES = 1 * MIB  # a MEMORY_SPEC.md from a member
REPORT_BYTES = 128 * KIB  # one signed report
BACKLOG_BYTES = 32 * MIB  # messages waiting on one link, either way
JOIN_BYTES = 4 * KIB  # a request to join
STRANGER_BYTES = 64 * KIB  # one request from a node that is not yet known as a member
STRANGER_SECONDS = 10  # the time that a connection has to become a link
STRANGER_CONNECTIONS = 256  # open connections that are not links
STRANGER_CONNECTIONS_PER_HOST = 32  # of those, from one address
OPEN_REQUESTS = 64  # unanswered requests on one link
OPEN_WANTS = 4  # of those, requests for commits or files that are served at once
MESSAGE_RATE = 100  # messages read a second from one link, other than those that carry the vault
MESSAGE_BURST = 500  # such messages read at once
RECORD_BYTES = 2 * KIB  # one roster record, besides the list in a removal
ROSTER_BYTES = 2 * MIB  # the whole roster, which travels as one message
ROSTER_RECORDS = 1500  # admissions, removals and renames over the life of a mesh
READER_RENAMES = 20  # of those, renames by one read-only member
NODE_NAME_CHARS = 63  # a node's name
INVITATION_SECONDS = 600  # the life of an invitation

# The local API.
REQUEST_BYTES = 1 * MIB  # one request
ARGUMENT_CHARS = 8192  # one argument of a request
