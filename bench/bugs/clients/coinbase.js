import { promisify } from 'node:util';
import coinbase from 'coinbase';

const client = new coinbase.Client({
  apiKey: 'not-a-key',
  apiSecret: 'not-a-secret',
  baseApiUri: `${process.env.FAULTLINE_PROXY_URL}/v2/`,
  timeout: 2000,
});

try {
  const { data } = await promisify(client.getCurrencies.bind(client))();
  console.log(data.map(({ id }) => id).join(', '));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
