import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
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
    assert all('(' in axes.get_ylabel() and len(axes.lines) >= 2 for axes in signals)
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


def panels(figure):
    return {axes.get_ylabel().partition(' (')[0]: axes for axes in figure.axes[1:]}


def test_a_plot_has_the_error_the_commands_the_events_and_its_title():
    def controller(time, state):
        return {'speed': 1.0 + (time >= 1), 'steering_angle': 0.0}

    run = simulate('f1tenth', controller, 3, events={2: {'drive.gain': 0.5}})
    figure = plot_run(run, path=[(0, -0.5), (9, -0.5)], title='it cost $1 or $2')
    shown = panels(figure)
    assert shown['cross-track\nerror'].lines[0].get_ydata() == pytest.approx(0.5)
    actual, commanded = shown['speed'].lines
    assert np.array_equal(actual.get_ydata(), run.vx)
    assert np.array_equal(commanded.get_ydata(), 1.0 + (run.time >= 1))
    assert all(axes.collections[0].get_segments()[0][0, 0] == 2 for axes in shown.values())
    legend = [text.get_text() for text in figure.axes[1].get_legend().get_texts()]
    assert legend == ['commanded', '2 s: drive.gain=0.5']
    assert figure.texts[0].get_text() == r'it cost \$1 or \$2'


def test_a_robot_has_no_empty_panels():
    shown = panels(plot_run(simulate('jackal', lambda *_: {'speed': 1, 'yaw_rate': 0.5}, 2)))
    assert list(shown) == ['speed', 'yaw rate', 'lateral acc.']
    assert shown['yaw rate'].lines[1].get_ydata() == pytest.approx(np.degrees(0.5))


def test_no_legend_covers_a_panel():
    run = simulate('sedan', Maneuver('sine'), 2, events={1: {'drive.gain': 0.5}})
    for figure in (plot_run(run, path=[(0, 0), (9, 0)]), plot_handling(analyze(None, 20))):
        FigureCanvasAgg(figure).draw()
        legends = [axes.get_legend() for axes in figure.axes if axes.get_legend()]
        boxes = [legend.get_window_extent(figure.canvas.get_renderer()) for legend in legends]
        assert boxes and not any(box.overlaps(a.bbox) for box in boxes for a in figure.axes)


def test_the_animation_shows_the_path_where_it_lies(tmp_path):
    run = simulate(load_config('sedan', {'initial.y': 100}), {'speed': 1}, 0.1)
    animate(run, tmp_path / 'run.gif', path=[(-50, 104), (50, 104)])
    with Image.open(tmp_path / 'run.gif') as gif:
        dark = np.asarray(gif.convert('L'))[50:420, 90:150] < 140
    # The view's middle is at row 233 of the picture, and it reaches 1.8 lengths over 194 rows.
    expected = 233 - 194 * 4 / (1.8 * run.config.vehicle.length)
    assert 50 + np.nonzero(dark)[0].mean() == pytest.approx(expected, abs=2)
