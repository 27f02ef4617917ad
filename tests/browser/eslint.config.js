// Covers all the JavaScript in the repository. Paths are relative to its root, where `.ci/browser` runs eslint.

import js from "@eslint/js";
import globals from "globals";

const playground = "src/http/playground/*.js";
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Show text as text.",
}));

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: [playground], languageOptions: { globals: globals.node } },
  { files: [playground], rules: { "no-restricted-properties": ["error", ...markup] } },
  // The tests hand some of their functions to the page.
  { files: [playground, "tests/browser/*.test.js"], languageOptions: { globals: globals.browser } },
];
