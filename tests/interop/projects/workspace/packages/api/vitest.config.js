// Vite compiles this file into the workspace's node_modules, which is above the package.
import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["*.check.js"] } });
