import numpy as np
import pytest
from PIL import Image

from vehicle_sim import (
    Maneuver,
    UserError,
    analyze,
    animate,
    load_config,
    plot_handling,
    plot_run,
    simulate,
)


def test_a_run_is_drawn_to_scale_with_units(tmp_path):
    runs = {name: simulate(name, Maneuver('sine')) for name in ('sedan', 'bmw_320i')}
    figure = plot_run({'$\\bad{$': runs['sedan'], '_mine': runs['bmw_320i']}, tmp_path / 'run.png')
    path, *signals = figure.axes
    assert path.get_aspect() == 1 and len(path.get_legend().get_texts()) == 2
    assert np.array_equal(path.lines[1].get_ydata(), runs['bmw_320i'].y)
    assert all('(' in axes.get_ylabel() and len(axes.lines) == 2 for axes in signals)
    assert np.allclose(signals[1].lines[0].get_ydata(), np.degrees(runs['sedan'].steering_angle))
    assert Image.open(tmp_path / 'run.png').size == (1100, 700)


def test_the_handling_plots_agree_with_the_steady_state():
    handling = analyze(None, 20)
    step, bode, gain, _ = plot_handling(handling).axes
    steady = handling.steady_state.yaw_rate / handling.steady_state.steering_angle
    shown = (
        step.lines[0].get_ydata()[-1],
        bode.lines[0].get_ydata()[0],
        np.interp(20, *gain.lines[0].get_data()),
    )
    assert shown == pytest.approx([steady] * 3, rel=0.01)


def test_an_unstable_car_is_drawn_as_unstable():
    figure = plot_handling(analyze(load_config(None, {'vehicle.cg_to_rear_axle': 1.0}), 50))
    assert 'unstable' in figure.texts[0].get_text()


@pytest.mark.parametrize('preset', ['sedan', 'turtlebot3_burger'])
def test_the_animation_keeps_the_vehicle_in_view(tmp_path, preset):
    run = simulate(load_config(preset, {'color': 'red'}), Maneuver('circle'), 1)
    animate(run, tmp_path / 'run.gif')
    with Image.open(tmp_path / 'run.gif') as gif:
        assert gif.n_frames == 21
        gif.seek(20)
        middle = np.asarray(gif.convert('RGB'), dtype=int)[200:270, 230:300]
    assert (middle[..., 0] > middle[..., 2] + 100).mean() > 0.3


def test_an_unknown_format_is_refused_and_nothing_is_written(tmp_path):
    run = simulate(None, {'speed': 1}, 0.1)
    for draw in (plot_run, animate):
        with pytest.raises(UserError, match='must end in'):
            draw(run, tmp_path / 'run.txt')
    assert not list(tmp_path.iterdir())


def test_runs_with_no_names_are_refused():
    run = simulate(None, {'speed': 1}, 0.1)
    with pytest.raises(UserError, match='several by name'):
        plot_run([run, run])
