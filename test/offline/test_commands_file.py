import math

import pytest
from pytest import approx

from vehicle_sim import UserError
from vehicle_sim.simulation.schedule import read_schedule


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        path = tmp_path / 'in.csv'
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_schedule(path)

    return read_text


@pytest.mark.parametrize(
    'text',
    [
        'time,speed,steering_angle\n0,5,0\n1.5,2.5,-0.125\n',
        '\ufeffTime, Speed, Steering Angle\r\n0, 5, 0\r\n\r\n1.5, 2.5, -0.125\r\n,,\r\n',
        'sep=;\ntime;speed;steering_angle\r0;5;0\r1,5;2,5;-0,125',
        'Slalom 2, take 3\n\n"time",speed,steering_angle,\n"0","5","0",\n"1,5","2,5","−0,125",',
        'time\tspeed\tsteering-angle\ns\tm/s\trad\n0\t5\t0\n# turn\n1.5\t2.5\t-1.25E-01',
        '# time speed steering_angle\n0  5  0\n1.5 2.5 -0.125',
        ',time,speed,steering_angle\n0,0,5,0\n1,1.5,2.5,-0.125',
        f'time (ms),speed [km/h],steering_angle (°)\n0,18,0\n1500,9,{math.degrees(-0.125)}',
    ],
)
def test_a_file_is_read_as_people_save_it(read, text):
    schedule = read(text)
    assert schedule.time.tolist() == [0, 1.5]
    assert schedule.columns['speed'] == approx([5, 2.5])
    assert schedule.columns['steering_angle'] == approx([0, -0.125])


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        ('time,speed\n0,1\n\n2,1\n1,1', 'line 5: time runs backwards, 2 to 1'),
        ('time,speed\n-1,1\n2,1', 'line 2: time is -1'),
        ('time,speed\n0,\n1,1', 'line 2: speed is empty'),
        ('time,speed\n0,1\n1', 'line 3: speed is empty'),
        ('time,speed\n0,1\n1,nan', "line 3: speed is 'nan'"),
        ('time,speed\n0,1\n#N/A,2\n2,1', "line 3: time is '#N/A'"),
        ('time,speed\n#DIV/0!,2\n2,1', "line 2: time is '#DIV/0!'"),
        ('time,speed\n0,fast\n1,1', "line 2: speed is 'fast'"),
        ('time,speed\nstart,1\n1,1', "line 2: time is 'start'"),
        ('time,speed\n0,1e9\n1,1', 'line 2: speed is 1e.09; it must be within'),
        ('time,sped\n0,1', "line 1: unknown column 'sped'; did you mean speed"),
        ('time,speed,speed\n0,1,2', 'two columns are named speed'),
        ('time,speed,\n0,1,2', 'has no name'),
        ('t,speed\n0,1', 'no column is named time'),
        ('time\n0\n1', 'only time is given'),
        ('time,steering_angle\n0,0\n1,15', 'line 3: steering_angle 15 can only be degrees'),
        ('time,throttle\n0,40', 'line 2: throttle 40 is outside'),
        ('time,speed [knots]\n0,1', "speed is in 'knots'"),
        ('time,speed\n0,1,5\n1,2,5', 'line 2: 3 cells under 2 column names; decimal commas'),
        ('time;speed\n0;1\n1,000;2', 'line 3: .* a fraction or thousands'),
        ('time;speed\n0;1,5\n1.000;2', 'line 3: .* a fraction or thousands'),
        ('0,1\n1,2', 'needs a row of column names'),
        ('time,speed\n', 'needs a row of column names'),
        ('time,speed\n0,1'.encode('utf-16'), 'is not UTF-8'),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, text, complaint):
    with pytest.raises(UserError, match=complaint):
        read(text)
