"""A CycloneDX bill of materials for one delivery. Like the manifest, it holds no time."""

from __future__ import annotations

import hashlib
import uuid

from cyclonedx.model import HashAlgorithm, HashType, Property
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.model.license import LicenseExpression
from cyclonedx.output.json import JsonV1Dot6
from packageurl import PackageURL

from tflite_forge.deliver import MANIFEST
from tflite_forge.release.delivery import Delivery, Hashed, Manifest, Pinned


def _hashes(file: Hashed) -> list[HashType]:
    return [HashType(alg=HashAlgorithm.SHA_256, content=file.sha256)]


def _package_url(name: str, item: Pinned) -> PackageURL:
    """Each archive puts the package's name and version in the file's name."""
    if item.origin == "debian-source":
        package, _, version = item.file.partition(".orig")[0].partition("_")
        return PackageURL("deb", "debian", package, version, {"arch": "source"})
    if item.origin == "debian-package":
        package, *middle, arch = item.file.removesuffix(".deb").split("_")
        return PackageURL("deb", "debian", package, "_".join(middle), {"arch": arch})
    if item.origin == "conda":
        package, version, build = item.file.removesuffix(".conda").rsplit("-", 2)
        return PackageURL("conda", None, package, version, {"build": build})
    if item.origin == "pypi":
        package, version, *_ = item.file.split("-")
        return PackageURL("pypi", None, package, version)
    return PackageURL("generic", None, name)


def _input(manifest: Manifest, name: str, item: Pinned) -> Component:
    url = _package_url(name, item)
    patches = [patch for patch in manifest.patches if patch.startswith(f"{name}/")]
    return Component(
        type=ComponentType.LIBRARY,
        bom_ref=f"input:{name}",
        name=url.name,
        version=url.version,
        purl=url,
        hashes=_hashes(item),
        licenses=[LicenseExpression(item.spdx)] if item.spdx else [],
        scope=ComponentScope.REQUIRED if item.spdx else ComponentScope.EXCLUDED,
        properties=[Property(name="tflite-forge:patch", value=patch) for patch in patches],
    )


def make_sbom(delivery: Delivery) -> str:
    manifest = delivery.manifest
    product = Component(
        type=ComponentType.LIBRARY,
        bom_ref="product",
        name=f"tflite-forge-{delivery.target}",
        version=manifest.tflite_forge,
        components=[
            Component(type=ComponentType.FILE, bom_ref=f"file:{n}", name=n, hashes=_hashes(file))
            for n, file in manifest.files.items()
            if "/" not in n
        ],
    )
    inputs = [_input(manifest, name, item) for name, item in manifest.inputs.items()]
    identity = hashlib.sha256(delivery.files[MANIFEST]).hexdigest()
    bom = Bom(components=inputs, serial_number=uuid.uuid5(uuid.NAMESPACE_OID, identity))
    bom.metadata.component = product
    bom.metadata.timestamp = None  # type: ignore[assignment]
    bom.register_dependency(product, [c for c in inputs if c.scope == ComponentScope.REQUIRED])
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"
