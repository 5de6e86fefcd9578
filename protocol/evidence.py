"""What a node tells its peers about its workspace. No field can carry text.

A fact is a count of faults, a flag, or the greatest age found. Ages are in seconds unless the name
says days. None means that the node did not supply the fact, and unknown facts are ignored, so
releases with different rules can check each other.
"""

from typing import Annotated

from msgspec import Meta, Struct

from protocol.versions import SpecVersion

Number = Annotated[int, Meta(ge=0, le=2**53)] | None
Flag = bool | None


class Part(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The facts on one file or group of files."""

    missing: Flag = None
    unreadable: Flag = None
    age: Number = None


class Script(Part, frozen=True, kw_only=True):
    not_executable: Flag = None


class Instructions(Part, frozen=True, kw_only=True):
    broken_scripts: Number = None


class Memory(Part, frozen=True, kw_only=True):
    missing_sections: Number = None
    misordered: Flag = None
    undated: Number = None
    active_days: Number = None
    recent_days: Number = None
    unlogged_days: Number = None  # of a date in Active Context that has no daily file
    duplicates: Number = None
    contradictions: Number = None
    possible_duplicates: Number = None
    possible_contradictions: Number = None


class Tasks(Part, frozen=True, kw_only=True):
    prose: Flag = None
    strays: Number = None
    bad_ids: Number = None
    hex_ids: Number = None
    duplicate_ids: Number = None
    untitled: Number = None
    title_length: Number = None
    bad_statuses: Number = None
    foreign_statuses: Number = None
    ownerless: Number = None
    without_next_action: Number = None
    without_criteria: Number = None
    bad_times: Number = None
    running_age: Number = None
    age_while_running: Number = None  # of the file
    missing_artifacts: Number = None


class Lessons(Part, frozen=True, kw_only=True):
    bad_tags: Number = None
    undated: Number = None
    duplicates: Number = None


class State(Part, frozen=True, kw_only=True):
    foreign: Flag = None
    missing_sections: Number = None
    bad_status: Flag = None
    bad_start: Flag = None
    bad_flush: Flag = None
    flush_age: Number = None  # while active
    agent_gone: Flag = None
    unknown_tasks: Number = None


class Dailies(Part, frozen=True, kw_only=True):
    bad_headers: Number = None
    oldest_days: Number = None


class Predictions(Part, frozen=True, kw_only=True):
    malformed: Number = None
    bad_confidences: Number = None
    uncalibrated: Flag = None
    open_days: Number = None


class Errors(Part, frozen=True, kw_only=True):
    pending_age: Number = None
    undated: Number = None


class Maintenance(Part, frozen=True, kw_only=True):
    bad_time: Flag = None
    age_while_active: Number = None


class Files(Part, frozen=True, kw_only=True):
    """Faults that any of the files can have."""

    unreadable_files: Number = None
    not_utf8: Number = None
    ambiguous_dates: Number = None
    bad_version: Flag = None
    unknown_major: Flag = None
    longest_prompt_file: Number = None  # characters
    prompt_characters: Number = None
    shrunk: Number = None
    lost: Number = None  # gone or emptied, with their text in a backup
    no_workspace: Flag = None
    archived_pointers: Number = None


class Evidence(Struct, frozen=True, kw_only=True):
    spec_version: SpecVersion
    soul: Part = Part()
    principles: Part = Part()
    agents: Instructions = Instructions()
    state: State = State()
    tasks: Tasks = Tasks()
    lessons: Lessons = Lessons()
    memory: Memory = Memory()
    today: Part = Part()
    dailies: Dailies = Dailies()
    archive: Part = Part()
    predictions: Predictions = Predictions()
    errors: Errors = Errors()
    checkpoint_script: Script = Script()
    maintenance_script: Script = Script()
    recap_script: Script = Script()
    heartbeat: Instructions = Instructions()
    maintenance: Maintenance = Maintenance()
    files: Files = Files()
