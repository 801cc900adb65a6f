"""The report in headless Chromium, whose page is given a script that plays the user.

It needs Chromium, so only `.ci/run` runs it.
"""

import html
import json
import os
import re
import subprocess
from pathlib import Path

from vehicle_sim import evaluate

USER = """<script>
const seen = {errors: [], loaded: performance.getEntriesByType('resource').length};
addEventListener('error', event => seen.errors.push(event.message));
addEventListener('hashchange', () => setTimeout(() => {
  const section = document.getElementById('case1').closest('details');
  const slider = section.querySelector('input'), car = section.querySelector('.vehicle');
  const placeAt = frame => {
    slider.value = frame;
    slider.dispatchEvent(new Event('input'));
    return [car.getBoundingClientRect().x, section.querySelector('output').textContent];
  };
  Object.assign(seen, {open: section.open, end: placeAt(slider.max), start: placeAt(0)});
  section.querySelector('button').click();
  setTimeout(() => {
    seen.played = Number(slider.value);
    seen.overflow = document.documentElement.scrollWidth - innerWidth;
    document.title = JSON.stringify(seen);
  }, 500);
}, 100));
document.querySelector('.plots a[href="#case1"]').dispatchEvent(new MouseEvent('click'));
</script>"""


def test_a_link_opens_its_case_whose_drive_can_be_replayed_on_a_phone(folder):
    varied = {'speed': [1, 2, 3], 'note': ['</title><script>document.title="run"</script>', 'b']}
    options = {'vary_args': varied, 'duration': 1, 'require': 'max_speed<1.5', 'report': 'r.html'}
    evaluate('small.yaml', 'mine:circle', **options)
    Path('r.html').write_text(Path('r.html').read_text().replace('</body>', f'{USER}</body>'))
    flags = [
        '--headless', '--disable-gpu', '--no-first-run', '--disable-background-networking',
        '--disable-component-update', '--disable-sync', '--disable-quic', '--window-size=500,900',
        f'--user-data-dir={folder / "profile"}', '--virtual-time-budget=5000', '--dump-dom',
    ]  # fmt: skip
    if os.geteuid() == 0:
        flags.append('--no-sandbox')
    page = subprocess.check_output(['chromium', *flags, (folder / 'r.html').as_uri()], timeout=120)
    seen = json.loads(html.unescape(re.search('<title>(.*?)</title>', page.decode())[1]))
    assert (seen['errors'], seen['loaded'], seen['open']) == ([], 0, True)
    assert (seen['start'][1], seen['end'][1]) == ('0.0 s', '1.0 s')
    assert seen['end'][0] > seen['start'][0] + 50 and seen['played'] > 0
    assert seen['overflow'] <= 0
