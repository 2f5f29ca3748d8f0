// Times the standard workloads in GPU.js, in Chromium, on the same OpenGL driver as everything else.
// Reads {name: {inputs, shapes, steps}} from the JSON file named on the command line, and prints
// {renderer, version, times} as JSON. Each result is written beside its inputs, to be checked.
const fs = require("fs");
const { chromium } = require("playwright-core");

function measure({ name, shapes, steps, data }) {
  const gpu = new (window.GPU.GPU || window.GPU)({ mode: "webgl2" });
  const kernels = {
    chain: function (a) { return a[this.thread.x] + 1; },
    pingpong: function (a) { return a[this.thread.y][this.thread.x] + 1; },
    axpb: function (a) { return a[this.thread.y][this.thread.x] * 0.5 + 1; },
    wave: function (a) {
      const v = a[this.thread.y][this.thread.x];
      return Math.exp(-v * v) * Math.sin(3 * v) + Math.log(1 + v) * Math.cos(v);
    },
    heat: function (u) {
      const x = this.thread.x;
      const y = this.thread.y;
      const east = Math.min(x + 1.0, 1023.0);
      const west = Math.max(x - 1.0, 0.0);
      const south = Math.min(y + 1.0, 1023.0);
      const north = Math.max(y - 1.0, 0.0);
      return 0.2 * (u[y][x] + u[y][east] + u[y][west] + u[south][x] + u[north][x]);
    },
    matmul: function (a, b) {
      let total = 0;
      for (let k = 0; k < 512; k++) total += a[this.thread.y][k] * b[k][this.thread.x];
      return total;
    },
    mandelbrot: function (like) {
      const cx = this.thread.x * 3.0 / 1024.0 - 2.0;
      const cy = this.thread.y * 3.0 / 1024.0 - 1.5;
      let u = 0;
      let v = 0;
      let n = 0;
      for (let i = 0; i < 256; i++) {
        if (u * u + v * v >= 4) break;
        const next = u * u - v * v + cx;
        v = 2 * u * v + cy;
        u = next;
        n++;
      }
      return n;
    },
    nbody: function (bodies) {
      const me = bodies[this.thread.x];
      let x = 0;
      let y = 0;
      let z = 0;
      for (let k = 0; k < 4096; k++) {
        const other = bodies[k];
        const dx = other[0] - me[0];
        const dy = other[1] - me[1];
        const dz = other[2] - me[2];
        const r = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.01);
        x += dx * r * r * r;
        y += dy * r * r * r;
        z += dz * r * r * r;
      }
      return [x, y, z, 0];
    },
  };
  const copies = {
    vectors: function (a) { return [a[this.thread.x][0], a[this.thread.x][1], a[this.thread.x][2], a[this.thread.x][3]]; },
    1: function (a) { return a[this.thread.x]; },
    2: function (a) { return a[this.thread.y][this.thread.x]; },
  };
  const output = name === "nbody" ? [shapes[0][0]] : [...shapes[0]].reverse();
  const settings = { output, pipeline: true, precision: "single" };
  const inputs = data.map((text, i) => {
    const values = new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
    const copy = gpu.createKernel(copies[name === "nbody" ? "vectors" : output.length], settings);
    return copy(window.GPU.input(values, [...shapes[i]].reverse()));
  });
  // Two mutable kernels feeding each other is GPU.js's quickest loop: it clones nothing.
  const pair = [0, 1].map(() => gpu.createKernel(kernels[name], settings));
  let best = Infinity;
  let result;
  for (let round = 0; round < 6; round++) {
    const start = performance.now();
    let texture = inputs[0];
    for (let step = 0; step < steps; step++) texture = pair[step & 1](texture, ...inputs.slice(1));
    result = texture.toArray();
    if (round > 0) best = Math.min(best, performance.now() - start);
  }
  const flat = result.length && result[0].length ? result.flatMap((row) => Array.from(row)) : result;
  const bytes = new Uint8Array(Float32Array.from(flat).buffer);
  let text = "";
  for (let i = 0; i < bytes.length; i += 8192) text += String.fromCharCode(...bytes.subarray(i, i + 8192));
  const gl = gpu.context;
  const renderer = gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
  gpu.destroy();
  return { best, renderer, result: btoa(text) };
}

(async () => {
  const [jobFile, executablePath] = process.argv.slice(2);
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];
  const browser = await chromium.launch({
    executablePath,
    args: ["--use-gl=angle", "--use-angle=gl-egl", "--ignore-gpu-blocklist", ...quiet],
  });
  const page = await browser.newPage();
  await page.addScriptTag({ path: require.resolve("gpu.js/dist/gpu-browser.js") });
  const report = { version: require("gpu.js/package.json").version, times: {} };
  for (const [name, job] of Object.entries(JSON.parse(fs.readFileSync(jobFile)))) {
    const data = job.inputs.map((file) => fs.readFileSync(file).toString("base64"));
    const { best, renderer, result } = await page.evaluate(measure, { name, ...job, data });
    fs.writeFileSync(job.result, Buffer.from(result, "base64"));
    report.renderer = renderer;
    report.times[name] = best;
  }
  await browser.close();
  console.log(JSON.stringify(report));
})();
