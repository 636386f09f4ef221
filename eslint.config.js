import js from "@eslint/js";

export default [
  js.configs.recommended,
  // A page's scripts are joined into one, and tsc checks their names.
  { rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] } },
  { files: ["src/**"], languageOptions: { sourceType: "script" } },
];
