// Opens the case that a link points at, and replays a case's drive once it is opened.

// The numbers in a data attribute are changes from one frame to the next, so many to a frame.
function framesOf(text, width) {
  const values = text.match(/-?\d+/g).map(Number);
  for (let k = width; k < values.length; k++) values[k] += values[k - width];
  return frame => values.slice(frame * width, (frame + 1) * width);
}

function startReplay(section) {
  const slider = section.querySelector('input');
  if (!slider || slider.oninput) return;
  const [button, clock, cursor] = ['button', 'output', '.cursor'].map(s => section.querySelector(s));
  const movers = [...section.querySelectorAll('[data-poses]')].map(e => [e, framesOf(e.dataset.poses, 3)]);
  const cursorAt = framesOf(cursor.dataset.places, 1);
  const seconds = Number(slider.dataset.seconds), last = Number(slider.max);
  let timer = 0;
  const pause = () => { clearInterval(timer); timer = 0; button.textContent = 'Play'; };
  slider.oninput = () => {
    const frame = Number(slider.value);
    for (const [element, poseAt] of movers) {
      const [x, y, degrees] = poseAt(frame);
      element.setAttribute('transform', `translate(${x} ${y})rotate(${degrees})`);
    }
    cursor.setAttribute('transform', `translate(${cursorAt(frame)[0]})`);
    clock.textContent = `${(last && seconds * frame / last).toFixed(1)} s`;
  };
  button.onclick = () => {
    if (timer) return pause();
    // A long drive is sped up, so that its replay takes 15 s at the most.
    const framesPerMs = last / (1000 * Math.min(seconds, 15));
    const first = slider.value == last ? 0 : Number(slider.value), began = performance.now();
    button.textContent = 'Pause';
    timer = setInterval(() => {
      slider.value = first + (performance.now() - began) * framesPerMs;
      slider.oninput();
      if (slider.value == last || !section.open) pause();
    }, 30);
  };
  slider.onpointerdown = pause;
  slider.oninput();
  section.classList.add('replaying');
}

function openLinkedCase() {
  const section = document.getElementById(location.hash.slice(1))?.closest('details');
  if (section) { section.open = true; section.scrollIntoView(); }
}

document.addEventListener('toggle', event => startReplay(event.target), true);
document.querySelectorAll('details[open]').forEach(startReplay);
addEventListener('hashchange', openLinkedCase);
openLinkedCase();
