import fetch from 'node-fetch';

try {
  const response = await fetch(`${process.env.FAULTLINE_PROXY_URL}/products`, {
    signal: AbortSignal.timeout(2000),
  });
  if (!response.ok) throw new Error(`status ${response.status}`);
  const { products } = await response.json();
  console.log(products.map(({ name }) => name).join(', '));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
