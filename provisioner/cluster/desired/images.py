"""The images that the values make the cluster pull."""

from provisioner.catalog import operator
from provisioner.cluster.desired import drivers, values
from provisioner.cluster.merge import dig
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory


def needed(inventory: Inventory, cluster: Cluster) -> list[str]:
    """By their names in the vendor's registry. A tag that is not known here is left off."""
    if cluster.platform == "openshift":
        return []
    chart = values.for_operator(inventory, cluster)
    found = set()
    for section in values.sections_with_images(cluster, chart):
        image = values.image_of(section, cluster)
        if section == "driver":
            tags = [pool.tag(cluster) for pool in drivers.pools(inventory)]
        else:
            tag_key = "tag" if section == values.NFD_IMAGE else "version"
            given = dig(chart, *section.split("."), tag_key)
            tags = [given or operator.tag(section, cluster.operator.version or "")]
        found |= {f"{image}:{tag}" if tag else image for tag in tags}
    return sorted(found)
