"""Cached virtual environments. As a program: python_env.py VERSION REQUIREMENTS_FILE."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache', 'vehicle_sim')


@contextmanager
def setting_up() -> Iterator[None]:
    """Let one process at a time fill the cache, and turn a failed step into one line."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / 'lock').open('w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        except subprocess.CalledProcessError as error:
            sys.exit(f'Set-up failed at: {" ".join(map(str, error.cmd))}')
        except KeyboardInterrupt:
            sys.exit(130)


def digest(*parts: object) -> str:
    """Return a short name for a cache entry that depends on these values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def find_python(version: str) -> Path:
    """Return an interpreter of that version: from PATH, from pyenv, or else from conda-forge."""
    name = f'python{version}'
    pyenv = Path(os.environ.get('PYENV_ROOT') or Path.home() / '.pyenv')
    from_conda = CACHE / name / 'bin' / name
    for candidate in (shutil.which(name), *pyenv.glob(f'versions/*/bin/{name}'), from_conda):
        if candidate and Path(candidate).exists() and _makes_venvs(Path(candidate)):
            return Path(candidate)
    conda = shutil.which('micromamba') or shutil.which('mamba') or shutil.which('conda')
    if not conda:
        sys.exit(f'Python {version} with venv is needed: install it, or pyenv or micromamba')
    print(f'Installing Python {version} from conda-forge into {CACHE}', file=sys.stderr)
    _run(conda, 'create', '-qy', '-p', CACHE / name, '-c', 'conda-forge', f'python={version}')
    return from_conda


def cached_venv(python: str | Path, requirements: Path, extra: Sequence[str] = ()) -> Path:
    """Return the interpreter of a venv that holds the requirements, made on first use.

    Args:
        python: A version to look for, or an interpreter whose own packages stay visible.
        requirements: A requirements file for pip.
        extra: Further requirements.
    """
    folder = CACHE / f'venv-{digest(python, requirements.read_text(), extra)}'
    interpreter = folder / 'bin' / 'python3'
    complete = folder / 'complete'
    if not (complete.exists() and interpreter.exists()):
        print(f'Installing Python packages into {folder}', file=sys.stderr)
        if isinstance(python, Path):
            _run(python, '-m', 'venv', '--clear', '--system-site-packages', folder)
        else:
            _run(find_python(python), '-m', 'venv', '--clear', folder)
        _run(interpreter, '-m', 'pip', 'install', '-q', '-r', requirements, *extra)
        complete.touch()
    return interpreter


def _makes_venvs(python: Path) -> bool:
    # A pyenv shim can exist and fail, and Debian ships ensurepip apart from Python.
    return subprocess.run([python, '-c', 'import ensurepip'], capture_output=True).returncode == 0


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


if __name__ == '__main__':
    with setting_up():
        print(cached_venv(sys.argv[1], Path(sys.argv[2])))
