import { env } from "node:process";

export default { client: "pg", connection: env.DATABASE_URL };
