// Opens the status page in Chromium, and does what each line of its input says. It answers each with a line of JSON.
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

/** @typedef {{fill?: [string, string], click?: string, await?: string[], changes?: string, shot?: string, dark?: boolean, width?: number}} Step */

async function main() {
  const [executablePath, url] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage({ viewport: { width: 1180, height: 760 } });
  page.setDefaultTimeout(120_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(`a request for ${request.url()}`));
  await page.goto(url);
  for await (const line of createInterface({ input: process.stdin })) {
    /** @type {Step} */
    const step = JSON.parse(line);
    try {
      if (step.fill) await page.fill(...step.fill);
      if (step.click) await page.click(step.click);
      for (const text of step.await ?? []) await page.locator("body", { hasText: text }).waitFor();
      if (step.changes) {
        const drawn = () => page.locator(step.changes ?? "").first().getAttribute("d");
        for (const before = await drawn(); (await drawn()) === before; ) await page.waitForTimeout(100);
      }
      if (step.width) {
        await page.setViewportSize({ width: step.width, height: 760 });
        if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) faults.push("the page is wider than the window");
      }
      if (step.shot) {
        await page.emulateMedia({ colorScheme: step.dark ? "dark" : "light" });
        await page.screenshot({ path: step.shot, fullPage: true });
      }
    } catch (error) {
      faults.push(String(error));
    }
    console.log(JSON.stringify({ text: await page.innerText("body"), faults }));
  }
  await browser.close();
}

main();
