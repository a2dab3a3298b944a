import ky from 'ky';

try {
  const { products } = await ky(`${process.env.FAULTLINE_PROXY_URL}/products`, {
    timeout: 2000,
    retry: 0,
  }).json();
  console.log(products.map(({ name }) => name).join(', '));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
