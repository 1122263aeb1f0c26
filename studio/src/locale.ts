/** Under the C locale WebKitGTK gives "C" as the language, and uPlot throws on that as it loads. */

try {
  Intl.getCanonicalLocales(navigator.language);
} catch {
  Object.defineProperty(navigator, "language", { value: "en" });
}
