"""Nav2's behavior trees, without the recovery that turns on the spot, which a car cannot do.

Trees differ between distributions, so they are made from the installed ones. They are kept in
ROS's home folder, because users copy the parameter file that names them.
"""

import os
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_package_share_path

from vehicle_sim.errors import UserError
from vehicle_sim.files import replacing, user_path
from vehicle_sim.ros.launch.nav2_parameters import Sections, entries, node_parameters

# Nav2's trees, by the navigator's parameter. The first is not the default one, whose replanning
# at a steady rate would make a car change its mind in the middle of a three-point turn.
_STOCK_TREES = {
    'default_nav_to_pose_bt_xml': (
        'navigate_w_recovery_and_replanning_only_if_path_becomes_invalid.xml'
    ),
    'default_nav_through_poses_bt_xml': 'navigate_through_poses_w_replanning_and_recovery.xml',
}
_PREFIX = 'no_spin_'


def use_car_trees(sections: Sections) -> None:
    """Write the trees for a car, and name them in Nav2's parameters."""
    navigator = node_parameters(sections, 'bt_navigator')
    for parameter, name in _STOCK_TREES.items():
        navigator[parameter] = _write_without_spin(name)


def restore_missing_trees(sections: Sections) -> None:
    """Write those trees again for a copied parameter file that came from another machine."""
    for group, key, value in entries(sections):
        if key in _STOCK_TREES:
            path, name = Path(str(value)), _STOCK_TREES[key]
            if path.name == _PREFIX + name and not os.path.exists(path):  # noqa: PTH110
                group[key] = _write_without_spin(name)


def _write_without_spin(name: str) -> str:
    stock = get_package_share_path('nav2_bt_navigator') / 'behavior_trees' / name
    root = ElementTree.parse(stock).getroot()
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != 'Spin']
    # From Lyrical on, Nav2 also loads all stock trees, and warns of two with the same ID.
    for tree in root.iterfind('BehaviorTree'):
        if tree.get('ID') == root.get('main_tree_to_execute'):
            tree.attrib['ID'] = root.attrib['main_tree_to_execute'] = f'{tree.get("ID")}NoSpin'
    home = user_path(os.environ.get('ROS_HOME') or '~/.ros').absolute()
    path = home / 'vehicle_sim' / os.environ.get('ROS_DISTRO', '') / (_PREFIX + name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f'cannot write {path}: {error.strerror}; set ROS_HOME') from None
    with replacing(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding='utf-8')
    return str(path)
