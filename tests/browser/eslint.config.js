// Covers all the JavaScript in the repository. Paths are relative to its root, where `.ci/browser` runs eslint.

import js from "@eslint/js";
import globals from "globals";

const pages = "src/http/**/*.js";
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Show text as text.",
}));

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: [pages], languageOptions: { globals: globals.node } },
  { files: [pages], rules: { "no-restricted-properties": ["error", ...markup] } },
  // The tests hand some of their functions to the page.
  {
    files: [pages, "tests/browser/*.test.js", "tests/browser/steps.js"],
    languageOptions: { globals: globals.browser },
  },
];
