import js from "@eslint/js";
import globals from "globals";

// Paths are from the repository's root, where the lint goal runs.
export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["lib/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
