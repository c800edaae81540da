// What the app needs from JavaScript itself.

// ECharts is a deferred script, so the app can start before it has arrived.
export const chartsLoaded = () =>
  globalThis.echarts ? Promise.resolve() : new Promise((done) => document.querySelector("#echarts").addEventListener("load", done));

// The readers are as large as the app, so they are fetched when the first file is dropped. The file goes nowhere.
export async function readResults(file, facts) {
  const reader = await import("/assets/reader.js");
  await reader.default({ module_or_path: "/assets/reader_bg.wasm" });
  const bytes = new Uint8Array(await file.arrayBuffer());
  return reader.read(file.name, bytes, facts, new Date().toISOString().slice(0, 10));
}

// Over plain HTTP a page has no clipboard, so the text is offered for copying by hand.
export function copy(text) {
  const byHand = () => prompt("", text);
  navigator.clipboard ? navigator.clipboard.writeText(text).catch(byHand) : byHand();
}
