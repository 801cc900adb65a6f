"""All that the rig needs of `launch` and `launch_ros` beyond their public interfaces.

If a new ROS distribution breaks the rig's launching, this is the file to mend.
"""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from launch import Action, Event, LaunchContext
from launch.event_handlers import OnIncludeLaunchDescription
from launch.events import Shutdown
from launch.logging import launch_config
from launch_ros.actions import load_composable_nodes


@contextmanager
def watching_tasks(
    context: LaunchContext, on_task: Callable[[Action, 'asyncio.Task[Any]'], None]
) -> Iterator[None]:
    """Call `on_task` when an action begins a task, such as a process or a delay, before it runs.

    The launch's own events tell of a process only once it has started, and never of a delay.
    """

    def make_task(loop: Any, coroutine: Any, **options: Any) -> 'asyncio.Task[Any]':
        task = asyncio.Task(coroutine, loop=loop, **options)
        if inspect.iscoroutine(coroutine):
            action = inspect.getcoroutinelocals(coroutine).get('self')
            if isinstance(action, Action):
                on_task(action, task)
        return task

    context.asyncio_loop.set_task_factory(make_task)
    try:
        yield
    finally:
        context.asyncio_loop.set_task_factory(None)


@contextmanager
def editing_load_requests(context: LaunchContext, edit: Callable[[Any], None]) -> Iterator[None]:
    """Call `edit` with each of this launch's requests to load a composable node."""
    make_request = load_composable_nodes.get_composable_node_load_request

    def make_edited_request(description: Any, launch: LaunchContext) -> Any:
        request = make_request(description, launch)
        if request is not None and launch is context:
            edit(request)
        return request

    load_composable_nodes.get_composable_node_load_request = make_edited_request
    try:
        yield
    finally:
        load_composable_nodes.get_composable_node_load_request = make_request


def is_calling_services(context: LaunchContext, ignored: 'asyncio.Future[Any]') -> bool:
    """Whether the launch awaits a call in another thread, as when it loads a composable node."""
    futures = tuple(context._completion_futures)
    return any(not future.done() and future is not ignored for future in futures)


class LaunchThread:
    """Runs a launch beside the caller, as ROS's own LaunchService insists on the main thread.

    An error in the launch shuts it down, with that error as the reason.

    Args:
        entities: The actions to launch.
        echo: Whether the launch and its processes print to the screen.
    """

    def __init__(self, entities: Sequence[Action], echo: bool) -> None:
        self._screen = launch_config.get_screen_handler()
        self._level = self._screen.level
        if not echo:
            self._screen.setLevel(logging.CRITICAL)
        self._futures: list[asyncio.Future[Any]] = []
        self._has_begun = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._run(entities)], daemon=True
        )
        self._thread.start()
        self._has_begun.wait()

    def close(self) -> None:
        """Returns once every process has ended, which the launch sees to within its timeouts."""
        with suppress(RuntimeError):  # The launch has ended by itself.
            self._loop.call_soon_threadsafe(self._shut_down, 'the rig was closed')
        self._thread.join()
        self._screen.setLevel(self._level)

    async def _run(self, entities: Sequence[Action]) -> None:
        try:
            self._loop = asyncio.get_running_loop()
            self._context = context = LaunchContext(noninteractive=True)
            context._set_asyncio_loop(self._loop)
            context.register_event_handler(OnIncludeLaunchDescription())
            self._visit(entities)
        except Exception as error:
            self._shut_down(error)
        finally:
            self._has_begun.set()
        events = context._event_queue
        while not (context.is_shutdown and events.empty() and not self._unfinished()):
            arrival = asyncio.ensure_future(events.get())
            await asyncio.wait([arrival, *self._unfinished()], return_when=asyncio.FIRST_COMPLETED)
            if not arrival.cancel():
                self._handle(arrival.result())

    def _unfinished(self) -> list['asyncio.Future[Any]']:
        for future in self._futures:
            if future.done() and not future.cancelled() and (error := future.exception()):
                self._shut_down(error)
        self._futures = [future for future in self._futures if not future.done()]
        return self._futures

    def _visit(self, entities: Iterable[Action | None]) -> None:
        """Each future is noted at once, so that a later error leaves no process unawaited."""
        for entity in filter(None, entities):
            children = entity.visit(self._context)
            if future := entity.get_asyncio_future():
                self._futures.append(future)
            self._visit(children or [])

    def _handle(self, event: Event) -> None:
        context = self._context
        if isinstance(event, Shutdown):
            context._set_is_shutdown(True)
        for handler in tuple(context._event_handlers):
            context._push_locals()
            try:
                if handler.matches(event):
                    entities = handler.handle(event, context)
                    self._visit(entities if isinstance(entities, Iterable) else [entities])
            except Exception as error:
                self._shut_down(error)
            finally:
                context._pop_locals()

    def _shut_down(self, reason: object) -> None:
        if not self._context.is_shutdown:
            self._context._set_is_shutdown(True)
            self._context.emit_event_sync(Shutdown(reason=str(reason)))
