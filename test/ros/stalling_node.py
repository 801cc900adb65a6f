"""The real node, whose process stops once in the middle of a step."""

import os
import signal
import sys

from vehicle_sim.ros.main import main
from vehicle_sim.simulation.agent import Agent

step = Agent.move


def step_and_stall(agent):
    step(agent)
    if agent.vehicle.state.x > 1:
        Agent.move = step
        print('stalling', flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)


if __name__ == '__main__':
    Agent.move = step_and_stall
    sys.exit(main())
