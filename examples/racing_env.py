"""A Gymnasium environment in which the car of f1tenth_gym learns to lap by lidar alone."""

import gymnasium
import numpy as np

from vehicle_sim import World, load_path

BEAMS = 20
REACH = 10.0  # m
TOP_SPEED = 6.0  # m/s
STEPS_PER_ACTION = 4  # of 0.01 s


class RacingEnv(gymnasium.Env):
    """It sees ranges and its speed, from 0 to 1, and sets steering and speed, from -1 to 1."""

    def __init__(self, track='race_track', center_line='race_track'):
        lidar = {'rate': 25, 'beams': BEAMS, 'range_max': REACH}
        values = {'preset': 'f1tenth_gym', 'world.map': track, 'lidar': lidar, 'noise.lidar': 0.01}
        # Crashing and sliding are part of learning, so the world need not warn of them.
        self.world = World(values, notify=lambda agent, text: None)
        self.line = load_path(center_line)
        self.observation_space = gymnasium.spaces.Box(0.0, 1.0, (BEAMS + 1,))
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,))

    def reset(self, *, seed=None, options=None):
        """Start at rest, somewhere on the center line."""
        super().reset(seed=seed)
        segment = self.np_random.integers(len(self.line.starts))
        pose = *self.line.points[segment], np.angle(self.line.directions[segment])
        state = self.world.reset(seed=self.np_random.integers(2**32), pose=pose)
        return self.observe(state), {}

    def step(self, action):
        """The reward is the distance driven. A collision ends the episode."""
        steering = float(action[0]) * self.world.fleet[0].steering.max_angle
        speed, distance = (float(action[1]) + 1) / 2 * TOP_SPEED, 0.0
        for _ in range(STEPS_PER_ACTION):
            state = self.world.step(speed=speed, steering_angle=steering)
            distance += state.vx * self.world.settings.period
        return self.observe(state), distance, bool(state.collided), False, {}

    def observe(self, state):
        """Return what the agent sees in a state."""
        seen = np.append(state.readings.scan.ranges / REACH, state.vx / TOP_SPEED)
        return seen.clip(0, 1).astype(np.float32)


gymnasium.register('VehicleSimRacing-v0', entry_point=RacingEnv, max_episode_steps=1000)

if __name__ == '__main__':
    env = gymnasium.make('VehicleSimRacing-v0')
    seen, _ = env.reset(seed=1)
    total, done = 0.0, False
    while not done:
        # A stand-in for a learned policy: steer toward the side with more room.
        room = seen[BEAMS // 2 + 1 : -6].mean() - seen[5 : BEAMS // 2 - 1].mean()
        action = np.array([np.clip(5 * room, -1, 1), 0], np.float32)
        seen, reward, crashed, timed_out, _ = env.step(action)
        total, done = total + reward, crashed or timed_out
    print(f'{total:.0f} m driven, {"into a wall" if crashed else "without a collision"}')
