"""Tables as exporters and data loggers write them."""

import math

import pytest

from vehicle_sim import UserError
from vehicle_sim.logs.reader import LogReader

LOGGER = (
    '"Format","Logger CSV"\n"Beacon Markers","80","160","240"\n\n'
    '"Time","GPS Speed","YawRate","LoggerTemp"\n"s","km/h","deg/s","°C"\n\n'
)
PLOTTED = '__time,/cmd_vel/linear/x,/odom/twist/twist/linear/x,/odom/twist/twist/angular/z\n'


def read(tmp_path, header, row):
    path = tmp_path / 'log.csv'
    path.write_text(header + ''.join(row.format(k / 10, k) + '\n' for k in range(20)), 'utf-8')
    return LogReader({}).read([path])[0].signals


@pytest.mark.parametrize(
    ('header', 'row', 'expected'),
    [
        (LOGGER, '"{}","36","180","20"', {'speed': 10, 'yaw_rate': math.pi}),
        (PLOTTED, '{0},2,,\n{0}1,,3,4', {'speed_command': 2, 'vx': 3, 'yaw_rate': 4}),
        (',vx,yaw_rate\n', '{},1,2', {'vx': 1, 'yaw_rate': 2}),
        (
            '# Time [s]    forward velocity [m/s]    x [mm]\n',
            '{} \t 1 \t 2',
            {'vx': 1, 'x': 0.002},
        ),
        ('t,vx_vesc,vx_opti,r_opti,r_imu\n', '{},1,2,3,4', {'vx': 2, 'yaw_rate': 4}),
        ('time_s,speed_kmh,wind_speed,x_m\n', '{},36,5,1', {'speed': 10, 'x': 1}),
        ('time,vx,yaw_rate\n', '{0},1,2\n{0}1,n/a,2', {'vx': 1, 'yaw_rate': 2}),
    ],
)
def test_a_table_gives_its_channels(tmp_path, header, row, expected):
    signals = read(tmp_path, header, row)
    assert {name: signal.values[0] for name, signal in signals.items()} == pytest.approx(expected)
    assert all(each.time[-1] == pytest.approx(1.9, abs=0.02) for each in signals.values())


@pytest.mark.parametrize(
    ('header', 'row', 'message'),
    [('', '{},1,2', 'add one above its first line'), (',vx\n', '{1},1', 'no column of time')],
)
def test_a_table_without_names_or_time_is_refused(tmp_path, header, row, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, header, row)
