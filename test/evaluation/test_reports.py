import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from vehicle_sim import evaluate
from vehicle_sim.evaluation.pictures.axes import Axis

HOSTILE = '</pre><script>alert(1)</script>&amp;\x1b[31m\x00é'


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(Path(file).read_text(encoding='utf-8'))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_the_report_has_the_verdict_first_the_worst_case_first_and_needs_nothing_else(command):
    line = 'evaluate small.yaml --controller mine:circle --path circle.csv --report r.html'
    command(f'{line} --vary-arg radius=2.1,2,2.3,2.2 --require', 'max_cross_track_error<0.3')
    page = Page('r.html')
    assert re.search('<body>\\s*<header[^>]*><h1>Failed: 2 of 4', Path('r.html').read_text())
    names = [attributes['id'] for _, attributes in page.tags if 'id' in attributes]
    assert names[:4] == ['case3', 'case4', 'case1', 'case2']
    links = [
        v for _, attributes in page.tags for k, v in attributes.items() if k in ('href', 'src')
    ]
    assert links and all(link[1:] in names or link.startswith('data:') for link in links)
    # Only the cases that pass the limit have its color.
    assert sum(attributes.get('class') == 'c5' for _, attributes in page.tags) == 2


def test_the_command_of_a_case_runs_that_case(command):
    line = 'evaluate small.yaml --controller mine:circle --path circle.csv --closed --laps 1.5'
    varied = '--vary steering.delay=0,0.1 --vary-arg speed=3,4 --event 1:drive.gain=0.9'
    command(f'{line} {varied} --set rate=50 --json all.json --require', 'lap_time<1')
    wanted = json.loads(Path('all.json').read_text())['cases'][2]
    assert command('', *shlex.split(wanted['command'])[1:], '--json', 'one.json')[0] == 1
    (again,) = json.loads(Path('one.json').read_text())['cases']
    assert (again['metrics'], again['reason']) == (wanted['metrics'], wanted['reason'])


def test_the_text_of_users_stays_text(folder):
    def controller(time, state, note):
        print(note)
        raise ValueError(note)

    files = {'report': 'r.html', 'json': 'r.json', 'junit': 'r.xml'}
    evaluate(None, controller, vary_args={'note': [HOSTILE, '"\'><b']}, **files)
    shown = '</pre><script>alert(1)</script>&amp;é'
    page = Page('r.html')
    assert 'script' not in dict(page.tags) and shown in page.text
    assert json.loads(Path('r.json').read_text())['cases'][0]['parameters'] == {'note': HOSTILE}
    suite = ElementTree.parse('r.xml').find('testsuite')
    assert (suite.get('tests'), suite.get('failures')) == ('2', '2')
    assert shown in suite.find('testcase/failure').get('message')


def test_a_case_of_a_thousand_takes_under_its_share_of_ten_megabytes(folder, monkeypatch):
    def jittery(time, state, number):
        print('a line of a talkative controller')
        return {'speed': 4 + np.sin(50 * time), 'yaw_rate': 2 + np.sin(70 * time)}

    def size(count):
        # As if there were a thousand.
        monkeypatch.setattr('vehicle_sim.evaluation.pictures.drawing._POINTS_IN_ALL', 100 * count)
        monkeypatch.setattr('vehicle_sim.evaluation.report.page._OUTPUT_IN_ALL', 400 * count)
        options = {'path': 'circle.csv', 'laps': 3, 'require': 'max_cross_track_error<0.1'}
        evaluate(
            'f1tenth', jittery, vary_args={'number': range(count)}, report='r.html', **options
        )
        return Path('r.html').stat().st_size

    assert 2000 < (size(4) - size(2)) / 2 < 9000


def test_a_limit_that_stands_for_none_is_left_off_the_pictures(command):
    line = 'evaluate small.yaml --controller mine:circle --path circle.csv --report r.html'
    limits = '--require max_cross_track_error<1.7e308 --require max_cross_track_error>-1.7e308'
    assert command(f'{line} --vary-arg speed=3,4 {limits}')[0] == 0
    assert not re.search(r'="-?\d{7,}"', Path('r.html').read_text())


def test_every_axis_has_enough_labels_to_give_its_scale():
    random = np.random.default_rng(0)
    for size in np.logspace(-3, 3, 500):
        assert 2 <= len(Axis.around(size * random.normal(size=2), 100, 0).ticks(4)) <= 6
