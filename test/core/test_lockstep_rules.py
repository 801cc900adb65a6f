"""The rules of lockstep against a scripted stack, on a clock of the test's own."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vehicle_sim.ros.lockstep.answers import LIKELY_ANSWER_TIMEOUT, Answers, ControllerNodes
from vehicle_sim.ros.lockstep.graph import Endpoints, clock_order, reached_by, upstream_first
from vehicle_sim.ros.lockstep.rules import (
    CHECK_DURATION,
    MAX_CHECKS,
    UNPROMPTED_IF_BUSY,
    Phase,
    Rules,
    Turn,
)

PERIOD = 0.01
ANSWERING = ControllerNodes(frozenset([b'first']), reads_state=True)
ON_A_TIMER = ANSWERING._replace(reads_clock=True)


class Script:
    """`reply(topic, step)` gives the topics of the commands that a message sets off."""

    def __init__(self, reply=lambda topic, step: ['cmd'] * (topic == 'odom'), **controllers):
        self.reply, self.controllers = reply, controllers
        self.turns = [self._turn('tf', None), *(self._turn(t, 'a') for t in ('imu', 'odom'))]
        self.turns.append(self._turn('clock', None))
        self.rules = Rules(self, PERIOD)
        self.now, self.steps, self.told = 0.0, 0, 0
        self.ready = self.quiet = True
        self.on_wall_clock = self.is_stepped = False
        self.sent, self.coming = [], []

    def _turn(self, topic, vehicle):
        def send(again):
            assert not self.coming or self.rules.phase is Phase.REAL_TIME
            self.sent.append((self.steps, topic))
            self.coming = list(self.reply(topic, self.steps))
            return True

        return Turn(topic, vehicle, send)

    def is_ready(self):
        return self.ready

    def is_quiet(self):
        while self.quiet and self.coming:
            self.command(self.coming.pop(0))
        return self.quiet

    def step(self):
        self.steps += 1

    def found_on_wall_clock(self):
        self.told += 1
        self.on_wall_clock = True

    def command(self, topic='cmd'):
        self.rules.hear('a', topic, self.now)

    def run(self, steps=math.inf, seconds=math.inf):
        """Until that step, that much more wall time, or a wait that only news can end."""
        end = self.now + seconds
        while self.steps < steps and self.now < end:
            if (wait := self.rules.advance(self.now)) is None:
                break
            self.now = min(self.now + wait + 1e-9, end)
        return self


def test_each_state_goes_out_once_in_a_fixed_order():
    topics = 'tf', 'imu', 'odom', 'clock'
    assert Script().run(3).sent == [(step, topic) for step in range(3) for topic in topics]


def test_nothing_is_sent_or_accepted_before_the_handshake():
    script = Script()
    script.ready = False
    assert not script.run(1).sent and not script.rules.accepts_commands
    script.ready = True
    assert script.run(1).steps == 1 and script.rules.accepts_commands


def test_time_waits_for_the_barrier():
    script = Script().run(2)
    script.quiet, script.now = False, 1e6
    assert script.run(9).steps == 2


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30))
def test_with_an_exact_barrier_any_number_of_commands_is_one_period(counts):
    script = Script(lambda topic, step: ['cmd'] * counts[step] * (topic == 'odom'))
    script.run(len(counts))
    assert [step for step, topic in script.sent if topic == 'odom'] == list(range(len(counts)))
    assert not script.told


def test_a_stack_that_has_yet_to_command_is_not_outrun():
    script = Script(lambda topic, step: ['cmd'] * (step >= 200))
    assert script.run(200).now == pytest.approx(2, abs=2 * PERIOD)
    assert script.run(2000).now == pytest.approx(2 + CHECK_DURATION, abs=2 * PERIOD)


def test_commands_while_time_stands_still_mean_the_wall_clock():
    script = Script(lambda topic, step: [])
    for _ in range(100):
        script.run(seconds=0.1).command()
    assert script.rules.phase is Phase.REAL_TIME and script.told == 1
    before = script.steps
    script.rules.stack_changed(script.now)
    script.rules.state_changed(script.now)
    assert script.run(seconds=3).steps - before == pytest.approx(300, abs=1)

    script.on_wall_clock, script.reply = False, lambda topic, step: ['cmd']
    script.coming = []
    script.rules.stack_changed(script.now)
    assert script.run(steps=5000, seconds=1).steps == 5000


def test_a_stack_that_is_never_quiet_and_keeps_commanding_is_on_the_wall_clock():
    script = Script().run(3)
    script.quiet = False
    for _ in range(UNPROMPTED_IF_BUSY):
        assert not script.told
        script.now += 0.05
        script.command()
    assert script.told == 1 and script.run(seconds=1).steps > 100


def test_a_stack_that_is_known_to_be_on_the_wall_clock_needs_no_handshake():
    script = Script()
    script.ready, script.on_wall_clock = False, True
    script.rules.stack_changed(script.now)
    assert script.run(seconds=1).steps == pytest.approx(100, abs=1)
    assert script.rules.accepts_commands

    # After a hiccup, the steps are made up and only the last is sent.
    before, script.sent, script.now = script.steps, [], script.now + 0.2
    assert script.run(seconds=0.001).steps - before == pytest.approx(20, abs=1)
    assert {step for step, _ in script.sent} == {script.steps}


def test_one_late_burst_of_commands_is_not_the_wall_clock():
    script = Script().run(seconds=0.1)
    assert script.rules.phase is Phase.WALL_TIMER_CHECK
    script.command(), script.command(), script.command()
    assert script.run(50).rules.phase is not Phase.REAL_TIME


def test_a_wall_timer_that_begins_after_a_silence_is_noticed():
    script = Script(lambda topic, step: ['cmd'] * (step == 0)).run(500)
    for _ in range(4):
        script.command(), script.run(seconds=0.05)
    assert script.told == 1 and script.steps == pytest.approx(510, abs=1)


def test_a_slow_timer_is_watched_only_a_few_times():
    script = Script(lambda topic, step: ['cmd'] * (step % 200 == 0)).run(5000)
    assert script.now == pytest.approx(MAX_CHECKS * CHECK_DURATION, abs=1e-3)


@pytest.mark.parametrize('controller', [ANSWERING, ON_A_TIMER])
def test_a_controller_that_has_answered_every_state_is_awaited(controller):
    script = Script(lambda topic, step: ['cmd'] * (step < 5), a=controller).run(9)
    script.now += 1e6
    assert script.run(9).steps == 5
    script.command()
    assert script.run(9).steps == 6


def test_every_topic_of_the_usual_answer_is_awaited():
    script = Script(lambda topic, step: ['speed', 'steer'][: 1 + (step < 5)], a=ANSWERING).run(9)
    assert script.steps == 5 and script.rules.answers['a'].missing == {'steer'}


@pytest.mark.parametrize('every', [1, 2, 5])
def test_a_timer_that_falls_silent_does_not_stop_time(every):
    def reply(topic, step):
        return ['cmd'] * (topic == 'clock' and 0 < step < 50 and step % every == 0)

    script = Script(reply, a=ON_A_TIMER).run(90)
    assert script.steps == 90 and script.now < 2 * LIKELY_ANSWER_TIMEOUT + CHECK_DURATION + 0.1


def test_time_stands_still_behind_a_mux_that_has_no_controller():
    assert Script(lambda topic, step: [], a=ControllerNodes(frozenset([b'mux']))).run(9).steps == 0


def test_a_restarted_controller_is_sent_the_state_and_an_old_one_is_not():
    script = Script(lambda topic, step: ['cmd'] * (step < 5), a=ANSWERING).run(9)
    script.rules.stack_changed(script.now)
    assert script.run(9).sent.count((5, 'odom')) == 1
    script.controllers['a'] = ANSWERING._replace(instances=frozenset([b'second']))
    script.reply = lambda topic, step: ['cmd']
    script.rules.stack_changed(script.now)
    assert script.run(9).sent.count((5, 'odom')) == 2 and script.steps == 9


@given(st.sets(st.integers(0, 60)))
def test_a_change_in_the_graph_at_any_moment_loses_and_repeats_no_message(moments):
    script = Script()
    for moment in range(400):
        if moment in moments:
            script.rules.stack_changed(script.now)
        script.now += script.rules.advance(script.now) + 1e-9
    assert script.sent[:40] == Script().run(10).sent


def test_a_reset_drops_commands_on_their_way_and_sends_everything_anew():
    script = Script(a=ANSWERING).run(3)
    script.rules.advance(script.now)
    script.command()
    script.rules.state_changed(script.now)
    assert not script.rules.accepts_commands and not script.rules.answers['a'].is_complete
    assert [topic for _, topic in script.run(4).sent[-5:]] == ['tf', 'tf', 'imu', 'odom', 'clock']


def test_a_controller_that_needs_one_state_to_start_is_awaited_too():
    answers = Answers()
    answers.update_controller(ANSWERING)
    answers.end_period()
    for _ in range(2):
        answers.hear('cmd'), answers.end_period()
    assert answers.timeout == math.inf


def node(reads='', writes='', serves='', calls=''):
    return Endpoints(*(frozenset(names.split()) for names in (reads, writes, serves, calls)))


CHAIN = {
    '/a_follower': node('/plan /a_follower/clock', '/cmd_vel /progress /rosout'),
    '/b_planner': node('/estimate /progress /b_planner/clock', '/plan', calls='/get_map'),
    '/c_estimator': node('/odom /cmd_vel /goal /c_estimator/clock', '/estimate'),
    '/d_maps': node('/clock', serves='/get_map'),
    '/logger': node('/cmd_vel /rosout /logger/clock'),
    '/rviz2': node('/odom /rviz2/clock', '/goal'),
}


@given(st.permutations(list(CHAIN)))
def test_sources_come_first_whatever_the_feedback_and_the_order_of_discovery(names):
    graph = {name: CHAIN[name] for name in names}
    order = upstream_first(graph, ['/a_follower'])
    assert order == ['/c_estimator', '/d_maps', '/b_planner', '/a_follower']
    assert clock_order(graph, ['/a_follower']) == [
        '/c_estimator/clock', '/clock', '/b_planner/clock', '/a_follower/clock', '/logger/clock',
        '/rviz2/clock',
    ]  # fmt: skip
    assert reached_by(graph, '/odom', order) == ['/c_estimator', '/b_planner', '/a_follower']
    assert reached_by(graph, '/plan', order) == ['/a_follower']
    assert reached_by(graph, '/imu', order) == []
