// Paths are relative to the root of the checkout, where `make lint` runs.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
    { ignores: ["**/.*/", "**/bin/", "sdk/", "target/"] },
    js.configs.recommended,
    {
        files: ["examples/**/*.ts"],
        extends: [typescript.configs.strictTypeChecked],
        languageOptions: {
            parserOptions: { project: "tools/node/tsconfig.json", tsconfigRootDir: process.cwd() },
        },
    },
    {
        files: ["**/*.cjs", "**/*.mjs"],
        languageOptions: { globals: { console: "readonly", process: "readonly" } },
    },
);
