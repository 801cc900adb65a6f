"""The names by which users know a launched process: its program, its script and its nodes."""

from pathlib import Path

from vehicle_sim.errors import UserError, suggestion


class ProcessNames:
    """Of all processes that a launch has started. Any thread may add to it."""

    def __init__(self) -> None:
        # Pairs of a name and the label of a process that goes by it.
        self._pairs: set[tuple[str, str]] = set()

    def add_process(self, launch_name: str, command: list[str]) -> str:
        """Take note of a process, and return its label for messages.

        Launch names a process for its program, which says little if that is Python. So the label
        has the script and the node too.
        """
        scripts = [Path(word).name for word in command[1:] if word.endswith('.py')][:1]
        nodes = [word.partition(':=')[2] for word in command if word.startswith('__node:=')]
        details = [each for each in (*scripts, *nodes) if each not in launch_name]
        label = f'{launch_name} ({", ".join(details)})' if details else launch_name
        programs = [Path(command[0]).name, *scripts]
        if is_ros2_run(command):
            programs += command[3:4]
        names = [launch_name, launch_name.rpartition('-')[0], *nodes, *programs]
        names += [each.removesuffix('.py') for each in programs]
        self._pairs.update((name, label) for name in names)
        return label

    def add_node(self, label: str, full_name: str) -> None:
        """Take note of a node that the process with this label has made."""
        names = full_name, full_name.lstrip('/'), full_name.rpartition('/')[2]
        self._pairs.update((name, label) for name in names)

    def find(self, name: str) -> str:
        """The label of the one process that goes by this name.

        Raises:
            UserError: There is no such process, or there are several.
        """
        pairs = self._pairs.copy()
        labels = sorted(label for known, label in pairs if known == name)
        if len(labels) > 1:
            raise UserError(f'the name {name!r} fits {" and ".join(labels)}')
        if not labels:
            hint = suggestion(name, sorted(known for known, _ in pairs))
            raise UserError(f'no launched node or program is named {name!r}{hint}')
        return labels[0]


def is_ros2_run(command: list[str]) -> bool:
    """Whether a command is `ros2 run PACKAGE PROGRAM ...`."""
    return Path(command[0]).name == 'ros2' and command[1:2] == ['run']
