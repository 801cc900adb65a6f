"""Run a command with ROS 2, python3 and this checkout's package ready."""

import os
import re
import shlex
import signal
import sys
from importlib.metadata import distributions
from pathlib import Path

import ros_runtime
from python_env import CACHE, cached_venv, digest, setting_up

CHECKOUT = Path(__file__).resolve().parent.parent
REQUIREMENTS = CHECKOUT / 'scripts' / 'requirements.txt'
_SHARED = 'config/*', 'launch/*', 'maps/*', 'rviz/*', 'package.xml'


def main(command: list[str]) -> None:
    """Set up the environment, and replace this process with the command."""
    if not command:
        sys.exit('usage: scripts/with-ros COMMAND [ARGUMENT...]')
    with setting_up():
        if os.environ.get('ROS_VERSION') == '2' or _ros_is_on_the_path():
            python = Path(sys.executable)
            if not os.environ.get('VEHICLE_SIM_READY'):
                # ROS's messages are built against its own NumPy, which pip must not replace.
                pins = [f'numpy=={each.version}' for each in distributions(name='numpy')][:1]
                python = cached_venv(python, REQUIREMENTS, pins)
            prefix = _link_package(python, with_ros2_command=False)
        else:
            python = cached_venv(
                ros_runtime.PYTHON_VERSION, REQUIREMENTS, ros_runtime.REQUIREMENTS
            )
            distro = os.environ.get('VEHICLE_SIM_DISTRO', ros_runtime.DISTROS[0])
            for name, value in ros_runtime.environment(CACHE, distro, python).items():
                if name.endswith('PATH'):
                    _prepend(name, value)
                else:
                    os.environ[name] = value
            prefix = _link_package(python, with_ros2_command=True)
    _prepend('AMENT_PREFIX_PATH', prefix)
    _prepend('PYTHONPATH', CHECKOUT)
    _prepend('PATH', python.parent)
    _prepend('PATH', prefix / 'bin')
    os.environ['VEHICLE_SIM_READY'] = '1'
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f'{command[0]}: {error.strerror}')


def _ros_is_on_the_path() -> bool:
    prefixes = os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep)
    return any(Path(prefix, 'share', 'rclpy').is_dir() for prefix in prefixes if prefix)


def _link_package(python: Path, with_ros2_command: bool) -> Path:
    """An ament prefix that points into the checkout, so that edits need no build."""
    prefix = CACHE / f'package-{digest(CHECKOUT, python)}'
    # A link for each file, since `ros2 launch` does not look into linked folders.
    shared = [path for pattern in _SHARED for path in CHECKOUT.glob(pattern) if path.is_file()]
    links = {prefix / 'share/vehicle_sim' / path.relative_to(CHECKOUT): path for path in shared}
    marker = prefix / 'share/ament_index/resource_index/packages/vehicle_sim'
    links[marker] = CHECKOUT / 'resource' / 'vehicle_sim'
    for stale in {path for path in prefix.glob('share/**/*') if path.is_symlink()} - links.keys():
        stale.unlink()
    for link, target in links.items():
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
    entry_points = re.findall(r"'([\w-]+) = ([\w.]+):main'", (CHECKOUT / 'setup.py').read_text())
    for name, module in entry_points:
        program = f'import sys; from {module} import main; sys.exit(main())'
        for folder in ('bin', 'lib/vehicle_sim'):
            _write_command(prefix / folder / name, python, '-c', program)
    if with_ros2_command:
        _write_command(prefix / 'bin' / 'ros2', python, CHECKOUT / 'scripts' / 'ros2_command.py')
    return prefix


def _write_command(path: Path, *command: str | Path) -> None:
    script = f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'
    if not path.exists() or path.read_text() != script:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(script)
        path.chmod(0o755)


def _prepend(variable: str, entry: str | Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(entry), os.environ.get(variable)]))


if __name__ == '__main__':
    main(sys.argv[1:])
