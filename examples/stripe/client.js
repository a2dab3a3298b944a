import Stripe from 'stripe';

const { hostname, port } = new URL(process.env.FAULTLINE_PROXY_URL);
const stripe = new Stripe('not-a-key', {
  protocol: 'http',
  host: hostname,
  port,
  maxNetworkRetries: 0,
  timeout: 2000,
  telemetry: false,
});

try {
  const charge = await stripe.charges.create({ amount: 500, currency: 'eur', source: 'tok_visa' });
  console.log(charge.status);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
