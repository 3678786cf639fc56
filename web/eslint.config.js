import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // Users' text must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
      // A page's modules are joined by dropping these keywords: see src/view/web.h.
      "no-restricted-syntax": [
        "error",
        "ExportAllDeclaration",
        "ExportDefaultDeclaration",
        "ExportSpecifier",
        "ImportDefaultSpecifier",
        "ImportExpression",
        "ImportNamespaceSpecifier",
      ],
    },
  },
  { files: ["eslint.config.js"], rules: { "no-restricted-syntax": "off" } },
];
