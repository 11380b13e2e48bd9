// Plans a fleet, streams a solve's progress, and reads a field error. Usage: npm run example -- [HOST:PORT]

import { create } from "@bufbuild/protobuf";
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { PlannerService } from "./gen/fleetplan/v1/planner_service_pb.js";
import { ProblemSchema } from "./gen/fleetplan/v1/problem_pb.js";
import { BadRequestSchema } from "./gen/google/rpc/error_details_pb.js";

const address = process.argv[2] ?? "127.0.0.1:50051";
const transport = createGrpcTransport({
  baseUrl: `http://${address}`,
  // Without pings, a call on a connection that has gone silent would wait for its whole timeout.
  pingIntervalMs: 20_000,
  pingTimeoutMs: 20_000,
  readMaxBytes: 1 << 30,
});
const planner = createClient(PlannerService, transport);
const token = process.env.FLEETPLAN_TOKEN;
const call = { timeoutMs: 60_000, headers: token ? { authorization: `Bearer ${token}` } : undefined };

const problem = create(ProblemSchema, {
  horizon: { start: "2027-Q1", periods: 6 },
  sites: [{ id: "hall", itPowerKw: [1000], liquidCooling: true, electricityPricePerKwh: [0.09] }],
  cloudOffers: [{ id: "cloud", system: "b200", pricePerGpuHour: [8.1] }],
  workloads: [
    {
      id: "chat",
      demand: [600e3, 800e3, 1000e3, 1200e3, 1400e3, 1600e3],
      throughputPerGpu: { h200: 1400, b200: 3900, gb200: 5200, gb300: 5700 },
    },
  ],
});

const { plan } = await planner.planFleet({ problem }, call);
for (const order of plan?.orders ?? []) {
  console.log(`order: ${order.units} x ${order.system} in ${order.orderPeriod}`);
}
console.log(`cost: ${plan?.summary?.npvCost.toFixed(2)}`);

for await (const { update } of planner.streamPlan({ problem }, call)) {
  if (update.case === "progress" && update.value.relativeGap !== undefined) {
    console.log(`gap: ${update.value.relativeGap.toFixed(4)}`);
  } else if (update.case === "plan") {
    console.log(`streamed cost: ${update.value.summary?.npvCost.toFixed(2)}`);
  }
}

problem.sites[0].itPowerKw = [-1];
try {
  await planner.planFleet({ problem }, call);
} catch (error) {
  if (!(error instanceof ConnectError) || error.code !== Code.InvalidArgument) throw error;
  for (const violation of error.findDetails(BadRequestSchema).flatMap((bad) => bad.fieldViolations)) {
    console.log(`refused: ${violation.field}: ${violation.description}`);
  }
}
