"""The real node, whose process stops once in the middle of a step."""

import os
import signal
import sys

from vehicle_sim.ros.main import main
from vehicle_sim.ros.member import Member

step = Member.step


def step_and_stall(member):
    step(member)
    if member.vehicle.state.x > 1:
        Member.step = step
        print('stalling', flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)


if __name__ == '__main__':
    Member.step = step_and_stall
    sys.exit(main())
