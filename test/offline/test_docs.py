"""The docs are run, so that they stay true. Their ROS commands are covered by test/ros."""

import ast
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from vehicle_sim.cli.main import main
from vehicle_sim.config.loading import load_fleet

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md')))}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(page):
    return PAGES[page].read_text(encoding='utf-8')


def blocks(page, language):
    return re.findall(f'```{language}\n(.*?)```', text_of(page), re.DOTALL)


def test_the_parameter_table_is_the_declarations(capsys):
    runpy.run_path(str(ROOT / 'scripts' / 'parameter_table.py'), run_name='__main__')
    assert text_of('parameters').endswith('\n\n' + capsys.readouterr().out)


def test_the_controller_test_is_the_one_that_ci_runs():
    assert blocks('testing', 'python') == [
        (ROOT / 'examples' / 'test_my_controller.py').read_text()
    ]


def test_the_python_page_runs(capsys):
    exec('\n'.join(blocks('python', 'python')), {})
    assert float(capsys.readouterr().out.split()[0]) == pytest.approx(1, abs=0.01)


def test_the_world_page_runs(capsys):
    Path('my_world.yaml').write_text(blocks('world', 'yaml')[0])
    exec(blocks('world', 'python')[0], {})
    collided, x = capsys.readouterr().out.split()
    assert (collided, float(x)) == ('False', pytest.approx(7, abs=0.1))
    command = re.search('vehicle-sim (simulate .*)', text_of('world'))[1]
    assert not main(shlex.split(command))


@pytest.mark.parametrize('page', ['README', 'choosing-a-model', 'command-line', 'parameters'])
def test_the_commands_run(page):
    Path('in.csv').write_text(blocks('command-line', 'csv')[0])
    Path('my_car.yaml').write_text(blocks('parameters', 'yaml')[0])
    lines = re.findall(
        r'^ +vehicle-sim ((?:simulate|analyze) .*)',
        text_of(page).replace('\\\n', ''),
        re.MULTILINE,
    )
    assert lines and not any(main(shlex.split(line, comments=True)) for line in lines)


@pytest.mark.filterwarnings('error')
def test_the_recipes_load():
    for text in (*blocks('recipes', 'yaml'), blocks('importing', 'yaml')[-1]):
        Path('recipe.yaml').write_text(text)
        assert all(config.preset for config in load_fleet('recipe.yaml'))


@pytest.mark.parametrize('page', PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', text_of(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r'^#+ (.*)', path.read_text(encoding='utf-8'), re.MULTILINE)
            assert anchor in [each.lower().replace(' ', '-') for each in headings]


@pytest.mark.parametrize(
    ('script', 'expected'),
    [
        ('kinematic_models', 'x 8.328498, y 13.138448'),
        ('reverse_trailer', '0.00 m off the line'),
        ('sine_study', 'x 149.419635, y 128.322847'),
    ],
)
def test_the_worked_examples_give_the_reference_values(capsys, script, expected):
    runpy.run_path(str(ROOT / 'examples' / f'{script}.py'))
    assert expected in capsys.readouterr().out and Path(f'{script}.png').exists()


def test_package_xml_declares_all_that_is_imported():
    imported = set()
    for path in (*ROOT.glob('vehicle_sim/**/*.py'), *ROOT.glob('launch/*.py')):
        for node in ast.walk(ast.parse(path.read_text(encoding='utf-8'))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, 'module') else [n.name for n in node.names]
                imported |= {name.partition('.')[0].lower() for name in names}
    declared = re.findall(r'<exec_depend>(?:python3-)?(.*)<', (ROOT / 'package.xml').read_text())
    # rosbags and the readers of meshes come from pip. ros2launch and the compiler are only run.
    assert imported - sys.stdlib_module_names ^ set(declared) == {
        'vehicle_sim',
        'rosbags',
        'trimesh',
        'collada',
        'g++-static',
        'ros2launch',
    }


def test_the_evaluating_page_runs(capsys):
    exec('\n'.join(blocks('evaluating', 'python')), {})
    assert float(capsys.readouterr().out.split()[0]) == pytest.approx(9.7, abs=0.3)


def test_the_testing_page_evaluates_its_example(capsys):
    Path('examples').symlink_to(ROOT / 'examples')
    text = text_of('testing').replace('\\\n', '')
    (line,) = re.findall(r'^ +vehicle-sim (evaluate .*--controller .*)', text, re.MULTILINE)
    assert main(shlex.split(line)) == 1 and Path('report.html').exists()
    assert 'steering.delay=0.2 hurts most' in capsys.readouterr().out


def test_the_missions_page_runs(capsys):
    exec('\n'.join(blocks('missions', 'python')), {})
    rate, first_goal, second_goal = capsys.readouterr().out.splitlines()
    assert rate.startswith('1.0 (0.56') and first_goal[:4] == second_goal[:4] == 'True'


def tutorial_commands(page):
    lines = re.findall(r'^ +vehicle-sim (.*)', text_of(page).replace('\\\n', ''), re.MULTILINE)
    Path('examples').symlink_to(ROOT / 'examples')
    return [shlex.split(line) for line in lines]


def test_the_racing_tutorial_goes_as_it_says(capsys):
    said = []
    for words in tutorial_commands('tutorial-racing'):
        said.append((main(words), capsys.readouterr().out))
    assert [status for status, _ in said] == [0, 1, 1, 0]
    assert re.search(r'lap_time +23\.\d+ s', said[0][1])
    assert re.search(r'The best is case \d \(speed=4 lookahead=0\.6', said[1][1])
    assert 'The best combination is speed=3.5 lookahead=1.0, with which 100%' in said[2][1]
    assert 'With speed=4 lookahead=0.6, 2 of 12 passed' in said[2][1]


def test_the_nav2_tutorial_goes_as_it_says_with_a_function_in_place_of_nav2(capsys):
    importing, *evaluations = tutorial_commands('tutorial-nav2')
    assert not main(importing) and Path('robot.png').exists()
    with Path('robot.yaml').open('a') as file:
        file.write(blocks('tutorial-nav2', 'yaml')[0])
    Path('seeker.py').write_text(blocks('missions', 'python')[0].partition('result =')[0])
    for words in evaluations:
        main([word.replace('--nav2', '--controller=seeker:seek') for word in words])
    assert re.search(r'[1-4] of 4 passed: \d+% \(95% interval', capsys.readouterr().out)
