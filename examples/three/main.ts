// A sound follows a mesh, and the listener follows the camera. Run it with `npx vite examples/three`.
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { createMixer } from "tutti-audio";
import { oscillator } from "tutti-audio/sources";

export const camera = new THREE.PerspectiveCamera(60);
camera.position.set(0, 2, 7);
export const drone = new THREE.Mesh(new THREE.IcosahedronGeometry(0.5), new THREE.MeshNormalMaterial());
drone.position.set(4, 0.5, 0);
const scene = new THREE.Scene().add(drone, new THREE.GridHelper(10, 10));

const renderer = new THREE.WebGLRenderer();
document.body.append(renderer.domElement);
new OrbitControls(camera, renderer.domElement).listenToKeyEvents(document.body);

function fitWindow(): void {
  renderer.setSize(innerWidth, innerHeight);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
}
addEventListener("resize", fitWindow);
fitWindow();

export const mixer = await createMixer();
const hum = mixer.play(oscillator({ frequency: 220 }), { volume: 0.5, position: drone.position });

// Tutti and three.js have the same axes, and Tutti copies each vector, so these can be used again.
const [position, forward, up] = [new THREE.Vector3(), new THREE.Vector3(), new THREE.Vector3()];

renderer.setAnimationLoop(() => {
  drone.position.set(4 * Math.cos(mixer.time), 0.5, 4 * Math.sin(mixer.time));
  renderer.render(scene, camera);

  hum.setPosition(drone.getWorldPosition(position));
  mixer.listener.setPosition(camera.getWorldPosition(position));
  mixer.listener.setOrientation(camera.getWorldDirection(forward), up.setFromMatrixColumn(camera.matrixWorld, 1));
});
